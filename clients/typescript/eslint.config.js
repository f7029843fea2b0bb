import js from "@eslint/js";
import ts from "typescript-eslint";

// Each module of src may import only those before it, types included, so there can be no circle.
const modules = [
  "json", "messages", "errors", "answers", "settings", "obligations", "record", "tls", "transport",
  "confirm", "guard", "client", "history", "options-tool", "ai", "index",
];

const mayImport = (files, allowed) => ({
  files: [files],
  rules: {
    "no-restricted-imports": ["error", {
      patterns: [{ regex: `^\\.(?!/(${allowed.join("|")})\\.ts$)`, message: "Keep to the order of modules in eslint.config.js." }],
    }],
  },
});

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
  mayImport("src/**", []), // a module that is not listed yet
  ...modules.map((name, i) => mayImport(`src/${name}.ts`, modules.slice(0, i))),
];
