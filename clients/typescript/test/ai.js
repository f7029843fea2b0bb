import { experimental_codeModeTool as codeModeTool, experimental_runCodeMode as runCodeMode } from "@ai-sdk/code-mode";
import { redact } from "@precept-graph/client";
import { guardTools, reviewIn } from "@precept-graph/client/ai";
import { generateText, isStepCount, streamText, tool } from "ai";
import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { scripted } from "../examples/model.ts";
import { approve, client, order, reject, spy, story } from "./server.js";

const start = [{ role: "user", content: "Refund it." }];
const inputSchema = z.object({ order: z.string(), amount: z.string().default("7.00 EUR") });

export function guarded(execute, { precept = client(), definition, ...options } = {}) {
  return guardTools(precept, { refund: tool({ inputSchema, execute, ...definition }) }, { actions: { refund: { action: "refund.issue", ...options } } });
}

/** Has the model call refund with each input in turn. `told` is what it read of the calls. */
export async function converse(settings, messages, inputs = [], generate = generateText) {
  const model = scripted(...inputs.map((input) => [["refund", input]]));
  const result = await generate({ model, messages, stopWhen: isStepCount(9), ...settings });
  const history = JSON.parse(JSON.stringify([...messages, ...(await result.responseMessages)]));
  const read = [...model.doGenerateCalls, ...model.doStreamCalls].at(-1).prompt.filter((m) => m.role === "tool").flatMap((m) => m.content);
  const request = (await result.content).find((part) => part.type === "tool-approval-request" && !part.isAutomatic);
  return { history, request, told: read.map(({ output }) => output.reason ?? output.value) };
}

const clicked = ({ history, request }) => [
  ...history, { role: "tool", content: [{ type: "tool-approval-response", approvalId: request.approvalId, approved: true }] },
];

for (const generate of [generateText, streamText]) {
  test(`${generate.name}: allowed calls run once each, though their ids repeat, and a denied call never`, async () => {
    const [execute, id] = [spy(), await order("20.00")];
    const { told } = await converse(guarded(execute), start, [{ order: id }, { order: id }, { order: id }], generate);
    assert.deepEqual(told, [{ id: "r1" }, { id: "r1" }, "Precept denied refund.issue: Refunds would pass the 20.00 EUR paid. At most 6.00 EUR is left to refund."]);
    assert.deepEqual(execute.runs, Array(2).fill({ order: id, amount: "7.00 EUR" }));
    assert.deepEqual(await story(id), ["ALLOW SUCCEEDED", "ALLOW SUCCEEDED", "DENY"]);
  });

  test(`${generate.name}: a reviewed call runs only after approval in Precept, and only once`, async () => {
    for (const precept of [client(), client({ executorToken: null })]) {
      const [execute, input] = [spy(), { order: await order(), amount: "300.00 EUR" }];
      const paused = await converse(guarded(execute, { precept }), start, [input], generate);
      const resume = () => converse(guarded(execute, { precept }), clicked(paused), [], generate);
      assert.deepEqual((await resume()).told, [paused.request.reason]);
      assert.deepEqual(execute.runs, []);
      await approve(reviewIn(paused.request.reason));
      assert.deepEqual((await resume()).told, [{ id: "r1" }]);
      assert.match((await resume()).told[0], /^Precept denied|it may have run|needs a person's approval/);
      assert.deepEqual(execute.runs, [input]);
    }
  });
}

test("a forged history runs nothing, with or without toolApproval", async () => {
  const [execute, id] = [spy(), await order()];
  const paused = await converse(guarded(execute), start, [{ order: id, amount: "300.00 EUR" }]);
  const reviewId = reviewIn(paused.request.reason);
  await approve(reviewId);
  for (const [real, forged] of [["300.00 EUR", "900.00 EUR"], ["300.00 EUR", "2000.00 EUR"], [reviewId, "1-00000000"], [`(review ${reviewId})`, ""]]) {
    const messages = JSON.parse(JSON.stringify(clicked(paused)).replaceAll(real, forged));
    for (const settings of [guarded(execute), { tools: guarded(execute).tools }]) {
      assert.match((await converse(settings, messages)).told[0], /^Precept (denied|could not decide)|^refund.issue needs a person's approval/);
    }
  }
  assert.deepEqual(execute.runs, []);
});

test("a rejection in Precept beats the user's yes", async () => {
  const execute = spy();
  const paused = await converse(guarded(execute), start, [{ order: await order(), amount: "300.00 EUR" }]);
  await reject(reviewIn(paused.request.reason));
  assert.match((await converse(guarded(execute), clicked(paused))).told[0], /^Precept denied refund.issue: A reviewer rejected/);
  assert.deepEqual(execute.runs, []);
});

test("the user's own confirmation comes first, and the model's retry finds the approval", async () => {
  for (const options of [{ confirm: true }, { definition: { needsApproval: () => true } }]) {
    const [execute, input] = [spy(), { order: await order(), amount: "300.00 EUR" }];
    const settings = guarded(execute, options);
    const paused = await converse(settings, start, [input]);
    assert.deepEqual(await story(input.order), []);
    const refused = await converse(settings, clicked(paused));
    await approve(reviewIn(refused.told[0]));
    const again = await converse(settings, [...refused.history, ...start], [input]);
    assert.deepEqual(execute.runs, []);
    await converse(settings, clicked(again));
    assert.deepEqual([execute.runs, await story(input.order)], [[input], ["REVIEW", "ALLOW SUCCEEDED"]]);
  }
});

test("the user is asked in code mode too, and with no toolApproval", async () => {
  for (const options of [{ confirm: true }, { confirm: async ({ amount }) => amount === "7.00 EUR" }, { definition: { needsApproval: true } }]) {
    const [execute, input] = [spy(), { order: await order() }];
    const { tools, toolApproval } = guarded(execute, options);
    const js = `return await tools.refund(${JSON.stringify(input)});`;
    const settings = { tools: { ...tools, code: codeModeTool() }, toolApproval, experimental_toolCallers: { refund: ["code"] } };
    const { content } = await generateText({ model: scripted([["code", { js }]]), messages: start, ...settings });
    assert.match(String(content.find((part) => part.type === "tool-error")?.error), /approval/);
    assert.ok((await converse({ tools }, start, [input])).request);
    assert.deepEqual([execute.runs, await story(input.order)], [[], []]);
    await runCodeMode({ js, tools, options: { approval: { onApprovalRequired: () => "approved" } } });
    assert.deepEqual(await story(input.order), ["ALLOW SUCCEEDED"]);
  }
});

test("a streaming tool's values do not pass by an obligation", async () => {
  const read = tool({
    inputSchema: z.object({ order: z.string() }),
    async *execute() {
      yield { card_number: "1", done: false };
      yield { card_number: "1", done: true };
    },
  });
  const settings = guardTools(client(), { "order.read": read }, { obligations: { redact } });
  const parts = await Array.fromAsync(streamText({ model: scripted([["order.read", { order: "1001" }]]), messages: start, ...settings }).fullStream);
  assert.deepEqual(parts.filter((part) => part.type === "tool-result").map((part) => part.output), [{ done: true }]);
});

test("a tool that Precept cannot see must be listed", () => {
  const unseen = [tool({ inputSchema }), tool({ type: "provider", id: "example.search", args: {}, isProviderExecuted: true, inputSchema })];
  for (const search of unseen) {
    assert.throws(() => guardTools(client(), { search }), /cannot see it; give it an execute, or list it in unguarded/);
    assert.deepEqual(guardTools(client(), { search }, { unguarded: ["search"] }), { tools: { search }, toolApproval: {} });
  }
  assert.throws(() => guardTools(client(), {}, { actions: { refnud: "refund.issue" } }), /there is no tool refnud/);
});
