// What a guard does so that an action counts once: it reports the record, names the decision, and starts in time.

import { decisionIdIn, guardTools } from "@precept-graph/client/ai";
import { tool } from "ai";
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { z } from "zod";
import { recordIn } from "../node_modules/@precept-graph/client/dist/record.js";
import { converse } from "./ai.js";
import { client, decisions, order, root, spy, story } from "./server.js";

const obligations = { hide: { after: () => "hidden" } };
const receipt = { receipt: { id: "r1" } };
const records = async (id) => (await decisions(id)).flatMap((d) => d.outcomes).map((o) => o.record);

test("each client finds the same records", () => {
  for (const { name, path, result, record } of JSON.parse(readFileSync(`${root}/clients/testdata/records.json`, "utf8"))) {
    assert.equal(recordIn(result, path) ?? "", record, name);
  }
});

test("a record is found in objects", () => {
  class Model {
    get id() {
      return { toJSON: () => "a" };
    }
  }
  const results = [new Model(), new Map([["id", 2n ** 64n]]), Buffer.from('{"id":"b"}'), { id: 2 ** 53 }, { id: "\ud800" }, undefined];
  assert.deepEqual(results.map((result) => recordIn(result, "id")), ["a", "18446744073709551616", "b", undefined, undefined, undefined]);
});

test("a success is reported with whatever record is good, from before redaction", async () => {
  const id = await order();
  const broken = {
    get receipt() {
      throw new Error("gone");
    },
  };
  const cases = [
    [receipt, undefined, "r1"], [receipt, { record: "mine" }, "mine"], [receipt, { record: 7 }, "7"], [receipt, { cost: "a lot" }, "r1"],
    [receipt, { record: "r\n1" }], [{ receipt: { id: "r\n1" } }], ["Done."], [broken],
  ];
  for (const [result, given] of cases) {
    const issue = client().guard("receipt.issue", () => result, { obligations, outcome: () => given, onReportError: spy() });
    assert.equal(await issue({ order: id }), "hidden");
  }
  assert.deepEqual(await story(id), cases.map(() => "ALLOW SUCCEEDED"));
  assert.deepEqual(await records(id), cases.map(([, , record]) => record));
});

test("a tool learns its decision, in the AI SDK too", async () => {
  const [id, seen] = [await order(), []];
  await client().guard("receipt.issue", (_, call) => (seen.push(call.decisionId), receipt), { obligations })({ order: id });
  const refund = tool({ inputSchema: z.object({ order: z.string() }), execute: (_, options) => (seen.push(decisionIdIn(options)), receipt) });
  await converse(guardTools(client(), { refund }, { actions: { refund: "receipt.issue" }, obligations }), [{ role: "user", content: "Go." }], [{ order: id }]);
  assert.deepEqual(seen, (await decisions(id)).map((d) => d.decision_id));
  assert.deepEqual(await records(id), ["r1", "r1"]);
});

test("a tool does not start after its time", async (t) => {
  const [issue, id, later] = [spy(), await order(), Date.now() + 11 * 60_000];
  const before = () => t.mock.method(Date, "now", () => later);
  await assert.rejects(client().guard("receipt.issue", issue, { obligations: { hide: { before } } })({ order: id }), /its ALLOW ran out before it could start/);
  assert.deepEqual([issue.runs, await story(id)], [[], ["ALLOW FAILED"]]);
});
