// Runs docs/agents/typescript.md and the example as a reader would, on the installed package.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { adminToken, binary, root, run, serve } from "./server.js";

const page = readFileSync(`${root}/docs/agents/typescript.md`, "utf8");
const blocks = (language) => [...page.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, "gms"))].map((match) => match[1]);

/** Starts a server, makes the page's grants there, and returns the environment that it leaves. */
async function setUp(t) {
  const server = await serve();
  t.after(server.stop);
  const grants = blocks("sh").flatMap((block) => block.split("\n")).filter((line) => /^export .*precept grant/.test(line));
  const script = ['precept() { "$PRECEPT_TEST_BINARY" "$@"; }', ...grants, "env -0"].join("\n");
  const { stdout } = await run("bash", ["-ec", script], { env: { ...process.env, PRECEPT_SERVER: server.address, ADMIN: adminToken } });
  return Object.fromEntries(stdout.split("\0").filter(Boolean).map((entry) => entry.split(/=(.*)/s)));
}

test("the page's snippets have the right types, and print what their comments say", async (t) => {
  const [env, snippets] = [await setUp(t), blocks("ts")];
  assert.ok(snippets.length >= 4);
  const files = snippets.map((snippet, i) => (writeFileSync(`examples/snippet${i}.ts`, snippet), `examples/snippet${i}.ts`));
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--allowImportingTsExtensions", "--module", "nodenext", "--target", "es2023"];
  const types = run("tsc", [...flags, ...files]).catch((error) => error);
  for (const [i, file] of files.entries()) {
    const expected = [...snippets[i].matchAll(/\/\/ → (.*)/g)].map((match) => `${match[1]}\n`).join("");
    const { stdout } = await run("node", [file], { env });
    assert.equal(stdout.replace(/\d+-[\da-f]{8}/g, "ID"), expected.replace(/\d+-[\da-f]{8}/g, "ID"), snippets[i]);
  }
  assert.equal((await types).stdout, "");
});

test("the example refunds the allowed order, never the denied one, and the third after approval", async (t) => {
  const env = await setUp(t);
  const example = run("node", ["examples/agent.ts"], { env });
  t.after(() => example.child.kill());
  const lines = [];
  for await (const line of createInterface(example.child.stdout)) {
    lines.push(line.replace(/\d+-[\da-f]{8}/, "ID"));
    const command = /^waiting for: precept (.*)/.exec(line)?.[1];
    if (command) {
      await run(binary, [...command.split(" "), "--token", adminToken], { env });
    }
  }
  await example;
  assert.deepEqual(lines, [
    "refunded 40.00 EUR of order 1001",
    "Precept denied refund.issue: Refunds would pass the 80.00 EUR paid. At most 80.00 EUR is left to refund.",
    "refund.issue needs a person's approval (review ID): Agents may refund up to 250.00 EUR on one order.",
    "waiting for: precept review approve ID",
    "APPROVED",
    "refunded 300.00 EUR of order 1003",
  ]);
});
