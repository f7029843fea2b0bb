import js from "@eslint/js";
import ts from "typescript-eslint";

export default [
  { ignores: ["dist"] },
  js.configs.recommended,
  ...ts.configs.strict,
  {
    rules: {
      "no-undef": "off", // tsc checks the source's names, and running them checks the tests'
      eqeqeq: "error",
      "no-eval": "error",
      "prefer-const": "error",
      "@typescript-eslint/no-shadow": "error",
    },
  },
  {
    files: ["src/**"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/no-floating-promises": "error", "@typescript-eslint/no-misused-promises": "error" },
  },
];
