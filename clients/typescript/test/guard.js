import { MayHaveRun, NoEffect, redact, Refusal, Withheld } from "@precept-graph/client";
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { approve, client, decisions, order, reject, spy, story, thrown } from "./server.js";

const fail = (error) => () => {
  throw error;
};

test("an allowed call runs once, and its outcome is reported", async () => {
  const [tool, id] = [spy(), await order()];
  const refund = client().guard("refund.issue", tool, { outcome: (result) => ({ record: result.id, cost: "0.0042 USD" }) });
  assert.deepEqual(await refund({ order: id, amount: "40.00 EUR" }), { id: "r1" });
  assert.deepEqual(tool.runs, [{ order: id, amount: "40.00 EUR" }]);
  const [{ redemption, outcomes: [outcome] }] = await decisions(id);
  assert.ok(redemption);
  assert.deepEqual(
    [outcome.status, outcome.record, outcome.cost, outcome.result_digest],
    ["OUTCOME_STATUS_SUCCEEDED", "r1", "0.0042 USD", `sha256:${createHash("sha256").update('{"id":"r1"}').digest("hex")}`],
  );
});

test("a denied call gives the reason and the remedy", async () => {
  const tool = spy();
  const refund = client().guard("refund.issue", tool);
  const refusal = await thrown(refund({ order: await order("80.00"), amount: "99.00 EUR" }));
  assert.ok(refusal instanceof Refusal && refusal.verdict === "DENY" && refusal.decisionId);
  assert.equal(`${refusal}`, "Precept denied refund.issue: Refunds would pass the 80.00 EUR paid. At most 80.00 EUR is left to refund.");
  await assert.rejects(refund({ order: "none", amount: "1.00 EUR" }), /It may be worth trying again\.$/);
  assert.deepEqual(tool.runs, []);
});

test("an approval releases its own call, once", async () => {
  const [tool, args] = [spy(), { order: await order(), amount: "300.00 EUR" }];
  const refund = client().guard("refund.issue", tool);
  const { reviewId, message } = await thrown(refund(args));
  assert.equal(message, `refund.issue needs a person's approval (review ${reviewId}): Agents may refund up to 250.00 EUR on one order.`);
  assert.equal((await thrown(refund(args, { reviewId }))).reviewId, reviewId);
  await approve(reviewId);
  await assert.rejects(refund({ ...args, amount: "301.00 EUR" }, { reviewId }), { verdict: "REVIEW" });
  await refund(args, { reviewId });
  await assert.rejects(refund(args, { reviewId }), { verdict: "REVIEW" });
  assert.deepEqual(tool.runs, [args]);
});

test("a guard waits for a person, and refreshes the facts again after", async () => {
  for (const [answer, expected, runs, refreshes] of [[approve, undefined, 1, 2], [reject, "DENY", 0, 2], [undefined, "REVIEW", 0, 1]]) {
    const [tool, refresh, id] = [spy(), spy(), await order()];
    const call = client().guard("refund.issue", tool, { waitMs: answer ? 30_000 : 100, refresh })({ order: id, amount: "300.00 EUR" }).catch((e) => e);
    let opened;
    while (!opened) {
      [opened] = await decisions(id);
    }
    await answer?.(opened.decision_id);
    assert.deepEqual([(await call).verdict, tool.runs.length, refresh.runs.length], [expected, runs, refreshes]);
  }
});

test("a call with an id runs once, however often it is made", async () => {
  const [tool, id] = [spy(), await order()];
  const refund = (amount) => client().guard("refund.issue", tool)({ order: id, amount }, { callId: "call_0" });
  const race = await Promise.allSettled([1, 2, 3, 4].map(() => refund("1.00 EUR")));
  assert.equal(race.filter((r) => r.status === "fulfilled").length, 1);
  await assert.rejects(refund("1.00 EUR"), { verdict: "DENY" });

  await approve((await thrown(refund("300.00 EUR"))).reviewId); // the same id on another call
  await refund("300.00 EUR");
  await assert.rejects(refund("300.00 EUR"), { verdict: "DENY" });
  assert.equal(tool.runs.length, 2);
  assert.deepEqual((await story(id)).filter((step) => step !== "DENY"), ["ALLOW SUCCEEDED", "REVIEW", "ALLOW SUCCEEDED"]);
});

test("a call that comes again after a timeout may have run, with or without an executor", async () => {
  for (const precept of [client(), client({ executorToken: null })]) {
    const id = await order();
    const refund = () => precept.guard("refund.issue", fail(new Error("timeout")))({ order: id, amount: "1.00 EUR" }, { callId: "c" });
    await assert.rejects(refund(), /^Error: timeout/);
    await assert.rejects(refund(), (error) => error instanceof MayHaveRun && /it may have run/.test(error.message));
    assert.deepEqual(await story(id), ["ALLOW"]);
  }
});

test("a key that is sent again says so", async () => {
  const proposal = { action: "refund.issue", args: { order: await order(), amount: "1.00 EUR" }, idempotencyKey: crypto.randomUUID() };
  assert.deepEqual([(await client().validate(proposal)).repeated, (await client().validate(proposal)).repeated], [false, true]);
});

test("with no executor each run counts, and a permit that must be redeemed is refused", async () => {
  const [precept, tool, id] = [client({ executorToken: null }), spy(), await order("100.00")];
  const refund = () => precept.guard("refund.issue", tool)({ order: id, amount: "60.00 EUR" });
  await refund();
  await assert.rejects(refund(), { verdict: "DENY" });
  await assert.rejects(precept.guard("door.open", tool)({ door: "a" }), /must be redeemed; set PRECEPT_EXECUTOR_TOKEN/);
  assert.deepEqual([tool.runs.length, await story(id)], [1, ["ALLOW", "DENY"]]);
  await client().guard("door.open", tool)({ door: "a" });
  assert.equal(tool.runs.length, 2);
});

test("the tool gets the arguments that were judged, whoever changes them meanwhile", async () => {
  const [tool, id] = [spy(), await order()];
  const meddle = (args) => (args.order = "other");
  const args = { order: id };
  const call = client().guard("fee.charge", tool, { refresh: meddle, obligations: { ceiling: { before: (_, copy) => meddle(copy) } } })(args);
  meddle(args);
  await call;
  assert.deepEqual(tool.runs, [{ order: id }]);
});

test("arguments that JSON would change are refused", async () => {
  const [tool, circular] = [spy(), {}];
  circular.text = circular;
  for (const text of [NaN, new Map(), [undefined], { toJSON: () => "a" }, new Date(NaN), circular]) {
    await assert.rejects(client().guard("note.add", tool)({ text }), /did not run: (args\.text\S* is not JSON|a value is circular)/);
  }
  assert.deepEqual(tool.runs, []);
});

test("refreshed facts are judged, and a refresh that fails stops the call", async () => {
  const [tool, args] = [spy(), { order: crypto.randomUUID(), amount: "1.00 EUR" }];
  await client().guard("refund.issue", tool, { refresh: (a) => order("5.00", a.order) })(args);
  await assert.rejects(client().guard("refund.issue", tool, { refresh: fail(new Error("down")) })(args), /could not be refreshed: down/);
  assert.equal(tool.runs.length, 1);
});

test("an obligation that is unknown or unmet stops the tool, and releases the count", async () => {
  for (const callId of [undefined, "call_0"]) {
    for (const obligations of [{}, { ceiling: {} }, { ceiling: redact }, { ceiling: { before: fail(new Error("no")) } }]) {
      const [tool, id] = [spy(), await order()];
      await assert.rejects(client().guard("fee.charge", tool, { obligations })({ order: id }, { callId }), /did not run: the obligation ceiling/);
      assert.deepEqual([tool.runs, await story(id)], [[], ["ALLOW FAILED"]]);
    }
  }
});

test("a replay that is refused does not release a call that may have acted", async () => {
  const id = await order();
  const charge = (obligations) => client().guard("fee.charge", fail(new Error("timeout")), { obligations })({ order: id }, { callId: "c" });
  await assert.rejects(charge({ ceiling: { before() {} } }), /^Error: timeout/);
  await assert.rejects(charge({}), Refusal);
  assert.deepEqual(await story(id), ["ALLOW"]);
});

test("only NoEffect releases the count of a tool that throws", async () => {
  const id = await order();
  for (const error of [new Error("timeout"), new NoEffect("declined")]) {
    assert.equal(await thrown(client().guard("refund.issue", fail(error))({ order: id, amount: "1.00 EUR" })), error);
  }
  assert.deepEqual(await story(id), ["ALLOW", "ALLOW FAILED"]);
});

test("an inner tool's NoEffect does not release the outer", async () => {
  const args = { order: await order(), amount: "1.00 EUR" };
  const inner = client().guard("refund.issue", fail(new NoEffect("declined")));
  await assert.rejects(client().guard("refund.issue", (exact) => inner(exact))(args), NoEffect);
  assert.deepEqual(await story(args.order), ["ALLOW", "ALLOW FAILED"]);
});

test("redact removes fields at any depth, and withholds what it cannot see into", async () => {
  const id = await order();
  const read = (result) => client().guard("order.read", () => result, { obligations: { redact } })({ order: id });
  assert.deepEqual(await read({ card_number: "1", payments: [{ cardNumber: "2", paid: true }] }), { payments: [{ paid: true }] });
  for (const result of ["The card is 1.", { card: new Map([["card_number", "1"]]) }]) {
    await assert.rejects(read(result), Withheld);
  }
  assert.deepEqual(await story(id), Array(3).fill("ALLOW SUCCEEDED"));
  assert.deepEqual(redact.after(["Account.bank_details"], { name: "a", bank_details: "b", "Account.bank_details": "c" }), { name: "a" });
});

test("a report that fails does not hide the result", async () => {
  for (const outcome of [() => ({ cost: "free" }), fail(new Error("no id"))]) {
    const onReportError = spy(fail(new Error("nor does this")));
    assert.equal(await client().guard("note.add", () => "added", { outcome, onReportError })({ text: "a" }), "added");
    assert.equal(onReportError.runs.length, 1);
  }
});

test("a call that is aborted before its run is released", async () => {
  const [tool, id, controller] = [spy(), await order(), new AbortController()];
  const charge = client().guard("fee.charge", tool, { obligations: { ceiling: { before: () => controller.abort() } } });
  await assert.rejects(charge({ order: id }, { signal: controller.signal }), Refusal);
  assert.deepEqual([tool.runs, await story(id)], [[], ["ALLOW FAILED"]]);
});

test("redact looks inside strings that are JSON", () => {
  const without = (result) => redact.after(["iban"], result);
  assert.equal(without('{"rate": 0.10000000000000000001, "iban": 1}'), '{"rate":0.10000000000000000001}');
  assert.deepEqual(without({ body: ' [{"\\u0069ban": 1, "n": 1.0}]', same: '{ "a": 1 }', prose: "[a" }), { body: '[{"n":1.0}]', same: '{ "a": 1 }', prose: "[a" });
  assert.deepEqual(without({ twice: JSON.stringify(JSON.stringify({ "I.B.A.N": 1 })) }), { twice: '"{}"' });
  assert.deepEqual(without({ content: [{ type: "text", text: '{"iban":1}' }] }), { content: [{ type: "text", text: "{}" }] });
  for (const result of [["DE89"], "[1]", [{ type: "text", text: "It is DE89." }], { lines: '{"iban":1}\n{"iban":2}' }, { a: '{"b":{"iban":1},"b":2}' }]) {
    assert.throws(() => without(result));
  }
});
