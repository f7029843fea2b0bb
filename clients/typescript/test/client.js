import { Precept, PreceptError } from "@precept-graph/client";
import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { api, approve, client, order, shop, story, thrown, tokens } from "./server.js";

const refund = (id, amount) => ({ action: "refund.issue", args: { order: id, amount } });

test("an action is validated, redeemed once and reported", async () => {
  const [precept, id] = [client(), await order()];
  const allow = await precept.validate({ ...refund(id, "40.00 EUR"), wantPermit: true, permitTtlMs: 1500 });
  const redeem = (amount) => precept.redeem({ permit: allow.permit, ...refund(id, amount) });
  assert.equal((await redeem("41.00 EUR")).verdict, "DENY");
  assert.equal((await redeem("40.00 EUR")).verdict, "ALLOW");
  assert.equal((await redeem("40.00 EUR")).reasons[0].code, "PERMIT_REFUSED");
  await precept.reportOutcome({ decisionId: allow.decisionId, status: "UNDONE" });
  assert.deepEqual(await story(id), ["ALLOW UNDONE"]);
});

test("a batch has a decision or an error for each request", async () => {
  const id = await order("100.00");
  const keyed = (amount) => ({ ...refund(id, amount), idempotencyKey: id });
  const [first, reused, second] = await client().validateAll([keyed("60.00 EUR"), keyed("1.00 EUR"), refund(id, "60.00 EUR")]);
  assert.equal(first.verdict, "ALLOW");
  assert.ok(reused instanceof PreceptError);
  assert.equal(reused.code, "ALREADY_EXISTS");
  assert.deepEqual(second.reasons, [{
    code: "RULE_FAILED", rule: "refunds#within-total", message: "Refunds would pass the 100.00 EUR paid.",
    remedy: "At most 40.00 EUR is left to refund.", retryable: false, floor: true, approvers: "", needsFacts: false, confirm: false,
  }]);
});

test("a dry run says that it is one", async () => {
  const decision = await client().validate({ ...refund("1001", "1.00 EUR"), dryRun: true, at: new Date("2026-01-01") });
  assert.deepEqual([decision.verdict, decision.dryRun], ["ALLOW", true]);
});

test("no digit is lost, either way", async () => {
  const { decisionId } = await client().validate({ action: "note.add", args: { text: "é", size: 9007199254740993n, due: new Date(0), gone: undefined } });
  const { decision } = await api("AuditService/GetDecision", { decision_id: decisionId });
  assert.equal(decision.verdict, "VERDICT_ALLOW");
  assert.equal(decision.args_json, '{"due":"1970-01-01T00:00:00.000Z","size":9007199254740993,"text":"é"}');

  const { obligations } = await client().validate({ action: "fee.charge", args: { order: await order("12345678901234567.89") } });
  assert.deepEqual(obligations.map((o) => [o.name, o.value]), [["ceiling", "12345678901234567.89"], ["countersign", true]]);
});

test("text is sent as it is", async () => {
  const { reasons } = await client().validate({ action: "note.add", args: '{"text":"a","text":"b"}' });
  assert.equal(reasons[0].code, "INVALID_ARGUMENTS");
});

test("a wait for a review outlasts the client's timeout, and ends with the answer", async () => {
  const { reviewId } = await client().validate(refund(await order(), "300.00 EUR"));
  assert.equal((await client({ timeoutMs: 1500 }).getReview(reviewId, { waitMs: 1600 })).status, "OPEN");
  const [review] = await Promise.all([client().getReview(reviewId, { waitMs: 600_000 }), approve(reviewId)]);
  assert.deepEqual(review, { reviewId, status: "APPROVED" });
});

test("a task credential has only its own rights", async () => {
  const credential = await client().createTaskCredential({ task: "ticket-1", actions: ["note.add"], ttlMs: 60_000 });
  assert.equal(credential.task, "ticket-1");
  assert.ok(credential.expiresAt > new Date());
  const task = client().withToken(credential.token);
  assert.equal(await task.guard("note.add", () => "added")({ text: "a" }), "added");
  assert.equal((await task.validate(refund("1001", "1.00 EUR"))).reasons[0].code, "NOT_GRANTED");
});

test("an event needs an ingester", async () => {
  const event = '{"id":"e1","total":10.50,"at":"2026-01-01T00:00:00Z"}';
  assert.equal((await client({ token: tokens.ingester }).loadEvent("orders", event)).facts, 1);
  assert.equal((await thrown(client().loadEvent("orders", event))).code, "PERMISSION_DENIED");
});

test("bad settings are refused, and no token is shown", async () => {
  for (const [settings, message] of [
    [{ server: "http://example.com" }, /not host:port/],
    [{ server: "a@example.com:1" }, /not host:port/],
    [{ server: "example.com:99999" }, /not host:port/],
    [{ token: "two\nlines" }, /^TypeError: the token has a space, or a character that is not printable ASCII; remove it$/],
    [{ timeoutMs: Infinity }, /timeoutMs is Infinity/],
    [{ cert: "cert.pem" }, /both cert and key/],
    [{ ca: "ca.pem", tls: false }, /are for TLS/],
    [{ ca: "package.json" }, /package.json is not PEM/],
  ]) {
    assert.throws(() => client(settings), message);
  }
  assert.ok(!inspect(client(), { depth: 9, showHidden: true }).includes(tokens.agent));
  assert.equal((await thrown(client({ token: "wrong" }).validate(refund("1001", "1.00 EUR")))).code, "UNAUTHENTICATED");
});

test("a token that is given as undefined does not bring in the environment's", async (t) => {
  process.env.PRECEPT_TOKEN = tokens.agent;
  t.after(() => delete process.env.PRECEPT_TOKEN);
  const note = { action: "note.add", args: { text: "a" } };
  assert.equal((await new Precept({ server: shop.address }).validate(note)).verdict, "ALLOW");
  await assert.rejects(new Precept({ server: shop.address, token: undefined }).validate(note), /there is no token/);
});
