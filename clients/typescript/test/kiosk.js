// Options, plans and confirmations, on the pack that the other clients are tested with.

import { Declined, Precept } from "@precept-graph/client";
import { guardTools, reviewIn } from "@precept-graph/client/ai";
import { generateText, isStepCount, tool } from "ai";
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { z } from "zod";
import { scripted } from "../examples/model.ts";
import { adminToken, api, root, serveOnly, spy, thrown } from "./server.js";

const kiosk = await serveOnly("--pack", `${root}/test/guards/kiosk`);
after(() => kiosk.stop());

const grant = async (roles, rights) => (await api("AccessService/CreateGrant", { grant: { name: roles[0], roles, ...rights } }, adminToken, kiosk)).token;
const tokens = {
  agent: await grant(["agent"], { actions: ["*"], principal: "*", dry_run: true, options: true }),
  host: await grant(["executor", "confirmer"]),
  reviewer: await grant(["reviewer"]),
};
const client = (settings) => new Precept({ server: kiosk.address, token: tokens.agent, executorToken: tokens.host, ...settings });
const questions = (...prices) => prices.map((price) => `Pay ${price} EUR a GB with card 4242?`);

/** A new customer's line, with a tool that notes its runs, and the texts that the customer was shown. */
async function newLine() {
  const id = crypto.randomUUID();
  const [principal, execute, shown] = [`Customer/${id}`, spy(() => "Added."), []];
  let changes = 0;
  const setPrice = (price, suffix = "") => client({ token: adminToken }).loadEvent("line", {
    id: id + suffix, customer: id, card: "4242", price, suspended: true, at: new Date(Date.now() - 60_000 + ++changes),
  });
  await setPrice("2.00");
  const answers = (answer, ...newPrices) => async (confirmation) => {
    assert.equal(confirmation.principal, principal);
    shown.push(confirmation.text);
    if (newPrices.length > 0) {
      await setPrice(newPrices.shift());
    }
    return typeof answer === "function" ? answer(confirmation) : answer;
  };
  const refuel = (askCustomer, { gb = 1, settings, ...call } = {}) => client(settings).guard("refuel", execute, { principal, askCustomer })({ line: id, gb }, call);
  const tools = (options) => guardTools(client(), { addData: tool({ inputSchema: z.object({ line: z.string(), gb: z.number() }), execute }) }, {
    actions: { addData: "refuel" }, principal, ...options,
  });
  return { id, principal, execute, shown, setPrice, answers, refuel, tools };
}

/** Has the model make each call in turn, and returns the results that it got. */
async function told(tools, ...calls) {
  const model = scripted(...calls.map((call) => [call]));
  const result = await generateText({ model, prompt: "Help.", stopWhen: isStepCount(9), ...tools });
  assert.doesNotMatch(JSON.stringify(model.doGenerateCalls), /4242\?/);
  return result.steps.flatMap((step) => step.toolResults.map((r) => r.output));
}

test("an agent asks for options, gets a confirmation and acts", async () => {
  const line = await newLine();
  const tools = line.tools({ optionsTool: true, askCustomer: line.answers(true) });
  const results = await told(tools, ["precept_options", { action: "addData" }], ["addData", { line: line.id, gb: 5 }]);
  const { options: [option] } = await client().listOptions({ action: "refuel", principal: line.principal });
  assert.deepEqual(results, [`${option.text} (tool: addData)`, "Added."]);
  assert.deepEqual(line.shown, questions("2.00"));
});

test("the options tool pages, and takes no principal from the model", async () => {
  const [line, other] = [await newLine(), await newLine()];
  for (let i = 0; i < 25; i++) {
    await line.setPrice("1.00", `-${i}`);
  }
  const ask = async (input) => (await told(line.tools({ optionsTool: true }), ["precept_options", input]))[0].split("\n");
  const first = await ask({ principal: other.principal });
  const last = await ask({ page_token: /"(.*)"/.exec(first.pop())[1] });
  assert.deepEqual([first.length, last.length], [50, 2]);
  assert.ok([...first, ...last].every((text) => text.includes(line.id)));
  assert.match((await ask({ args: 7 }))[0], /^The options could not be listed/);
});

test("a no runs nothing, even if the rules have since allowed the call", async () => {
  const line = await newLine();
  const refusal = await thrown(line.refuel(line.answers(false, "0.00")));
  assert.ok(refusal instanceof Declined);
  assert.equal((await client().getConfirmation(refusal.decisionId)).status, "REJECTED");
  assert.deepEqual(line.execute.runs, []);
});

test("only true is a yes, and only a confirmer relays it", async () => {
  const line = await newLine();
  const abort = new AbortController();
  for (const answer of ["yes", 1, undefined, ({ text }) => assert.fail(text), () => (abort.abort(), true)]) {
    const { message } = await thrown(line.refuel(line.answers(answer), { signal: abort.signal }));
    assert.match(message, /did not run: the customer gave no answer( \(askCustomer must return a boolean\))?$/);
  }
  assert.match((await thrown(line.refuel())).message, /^refuel needs the customer's confirmation \(review \S+\): This host cannot ask for it.$/);
  for (const settings of [{ executorToken: null }, { confirmerToken: tokens.agent }]) {
    assert.match((await thrown(line.refuel(line.answers(true), { settings }))).message, /PRECEPT_CONFIRMER_TOKEN/);
  }
  assert.deepEqual(line.execute.runs, []);
  assert.equal(await line.refuel(line.answers(true), { settings: { executorToken: null, confirmerToken: tokens.host } }), "Added.");
});

test("a new price is asked again, but not for ever", async () => {
  const line = await newLine();
  assert.match((await thrown(line.refuel(line.answers(true, "3.00", "4.00", "5.00")))).message, /keeps changing$/);
  assert.equal(await line.refuel(line.answers(true, "6.00"), { callId: "1" }), "Added.");
  await thrown(line.refuel(line.answers(true), { callId: "1" }));
  assert.deepEqual([line.shown, line.execute.runs.length], [questions("2.00", "3.00", "4.00", "5.00", "6.00"), 1]);
});

test("a confirmed case still needs its reviewer", async () => {
  const line = await newLine();
  const { message, reviewId } = await thrown(line.refuel(line.answers(true), { gb: 6 }));
  assert.equal(message, `refuel needs a person's approval (review ${reviewId}): That is a lot.`);
  assert.equal((await thrown(line.refuel(undefined, { gb: 6, reviewId }))).message, message);
  await api("ReviewService/AnswerReview", { review_id: reviewId, approve: true }, tokens.reviewer, kiosk);
  assert.equal(await line.refuel(line.answers(true), { gb: 6, reviewId }), "Added.");
  assert.deepEqual(line.shown, questions("2.00"));
});

test("the SDK's own approval is no yes", async () => {
  const line = await newLine();
  const start = [{ role: "user", content: "Help." }];
  const paused = await generateText({ model: scripted([["addData", { line: line.id, gb: 1 }]]), messages: start, ...line.tools() });
  const { approvalId, reason } = paused.content.find((part) => part.type === "tool-approval-request");
  const messages = [...start, ...paused.responseMessages, { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] }];
  await generateText({ model: scripted(), messages, ...line.tools() });
  assert.deepEqual(line.execute.runs, []);
  await client().confirmReview(await client().getConfirmation(reviewIn(reason)), true);
  await generateText({ model: scripted(), messages, ...line.tools() });
  assert.equal(line.execute.runs.length, 1);
});

test("a task credential lists options only if it asked to", async () => {
  const line = await newLine();
  await line.setPrice("0.00");
  const task = async (options) => client(await client().createTaskCredential({ principal: line.principal, actions: ["refuel", "resume"], options }));
  assert.equal((await thrown((await task()).listOptions())).code, "PERMISSION_DENIED");
  const precept = await task(true);
  const { options: [option], nextPageToken } = await precept.listOptions({ pageSize: 1 });
  assert.deepEqual([option.outlook, ...option.ranges.map((r) => `${r.arg} ${r.upTo} ${r.verdict}`)], ["OPEN", "gb 5 ALLOW", "gb 10 REVIEW"]);
  assert.equal((await precept.listOptions({ pageSize: 1, pageToken: nextPageToken })).options[0].action, "resume");
});

test("a plan allows nothing", async () => {
  const line = await newLine();
  const resume = { action: "resume", args: { line: line.id }, principal: line.principal };
  const [first, second] = await client().validatePlan([resume, resume]);
  assert.deepEqual([first, second.wouldGet], [{ wouldGet: "ALLOW", reasons: [], obligations: [] }, "DENY"]);
  assert.equal((await client().validate(resume)).verdict, "ALLOW");
});
