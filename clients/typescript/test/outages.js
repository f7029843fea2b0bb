// A listener stands before the real server, and spoils one method's answers.

import { Refusal } from "@precept-graph/client";
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { inspect } from "node:util";
import { converse, guarded } from "./ai.js";
import { client, order, shop, spy, story, thrown, tokens } from "./server.js";

/** `spoil` gets the response, and a function that asks the real server. */
async function before(t, method, spoil) {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const real = async () => (await fetch(`http://${shop.address}${request.url}`, { method: "POST", headers: { authorization: request.headers.authorization }, body })).text();
    if (request.url.endsWith(`/${method}`)) {
      await spoil(response, real, server);
    } else {
      response.end(await real());
    }
  });
  t.after(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

const allow = { decision_id: "1-00000000", verdict: "VERDICT_ALLOW", permit: "p" };
const answer = (body, status = 200) => (response) => response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
const faults = {
  "stopped": (response, real, server) => server.close().closeAllConnections(),
  "silent": () => {},
  "dripping": (response) => {
    const timer = setInterval(() => response.write(" "), 10);
    response.on("close", () => clearInterval(timer)).write(JSON.stringify(allow));
  },
  "cut short": (response) => response.writeHead(200, { "content-length": 999 }).write(JSON.stringify(allow), () => response.destroy()),
  "not HTTP": (response) => response.socket.end("\0\0garbage\r\n\r\n"),
  "HTML": answer("<html>VERDICT_ALLOW</html>"),
  "a proxy's 502": answer("<html>Bad Gateway</html>", 502),
  "empty": answer(""),
  "null": answer("null"),
  "an empty object": answer({}),
  "an unknown verdict": answer({ ...allow, verdict: "VERDICT_ALLOWED" }),
  "a verdict in a list": answer({ ...allow, verdict: ["VERDICT_ALLOW"] }),
  "no decision id": answer({ ...allow, decision_id: "" }),
  "a dry run": answer({ ...allow, dry_run: true }),
  "misshapen obligations": answer({ ...allow, obligations: { redact: [] } }),
  "an ALLOW with an error's status": answer(allow, 500),
  "huge": answer(JSON.stringify(allow) + " ".repeat(17 << 20)),
  "a redirect": (response) => response.writeHead(307, { location: `${response.req.url}?elsewhere` }).end(),
  "an echo of the token": (response) => answer({ code: "INTERNAL", message: response.req.headers.authorization }, 500)(response),
};

for (const [method, amount] of [["ValidateAction", "1.00 EUR"], ["GetReview", "300.00 EUR"], ["Redeem", "1.00 EUR"]]) {
  test(`no tool runs when ${method} is spoilt`, { concurrency: true }, (all) => Promise.all(Object.entries(faults).map(([name, fault]) => all.test(name, async (t) => {
    const [tool, args, options] = [spy(), { order: await order(), amount }, { waitMs: 50, onReportError() {} }];
    // With no executor, nothing after the first answer could stop the tool.
    const spoilt = async () => client({ server: await before(t, method, fault), timeoutMs: 1000, ...(method !== "Redeem" && { executorToken: null }) });
    const [refusal, { told }] = await Promise.all([
      thrown((await spoilt()).guard("refund.issue", tool, options)(args)),
      converse(guarded(tool, { precept: await spoilt(), ...options }), [{ role: "user", content: "Refund it." }], [args]),
    ]);
    assert.deepEqual(tool.runs, []);
    assert.ok(refusal instanceof Refusal && refusal.verdict === undefined);
    for (const words of [refusal.message, told[0]]) {
      assert.match(words, /^Precept could not decide, so refund.issue did not run: \S/);
    }
    assert.ok(Object.values(tokens).every((token) => !inspect(refusal, { depth: 9 }).includes(token)));
  }))));
}

test("an answer that is lost is asked for again, and counts once", async (t) => {
  for (const method of ["ValidateAction", "Redeem", "ReportOutcome"]) {
    const losses = [(response) => response.destroy(), answer({ code: "UNAVAILABLE", message: "stopping" }, 503), answer({ code: "RESOURCE_EXHAUSTED", message: "busy" }, 429)];
    const server = await before(t, method, async (response, real) => {
      const body = await real();
      (losses.shift() ?? answer(body))(response);
    });
    const [tool, id] = [spy(), await order()];
    await client({ server }).guard("refund.issue", tool)({ order: id, amount: "1.00 EUR" });
    assert.deepEqual([losses, tool.runs.length, await story(id)], [[], 1, ["ALLOW SUCCEEDED"]]);
  }
});

test("a redemption that gets no answer, or another's, is released", async (t) => {
  for (const fault of [faults.HTML, answer(allow)]) {
    const [server, id] = [await before(t, "Redeem", fault), await order()];
    await assert.rejects(client({ server }).guard("refund.issue", spy())({ order: id, amount: "1.00 EUR" }), Refusal);
    assert.deepEqual(await story(id), ["ALLOW FAILED"]);
  }
});

test("what changes before the redemption decides", async (t) => {
  const [tool, id] = [spy(), await order()];
  let total;
  const precept = client({ server: await before(t, "Redeem", async (response, real) => response.end(await order(total, id).then(real))) });
  total = "6000.00";
  await assert.rejects(precept.guard("fee.charge", tool, { obligations: { ceiling: { before() {} } } })({ order: id }), /countersign has no handler/);
  total = "0.50";
  await assert.rejects(precept.guard("refund.issue", tool)({ order: id, amount: "1.00 EUR" }), { verdict: "DENY" });
  assert.deepEqual([tool.runs, await story(id)], [[], ["ALLOW FAILED", "ALLOW REFUSED"]]);
});

test("fields of a later server are ignored", async (t) => {
  const server = await before(t, "ValidateAction", async (response, real) => answer({ ...JSON.parse(await real()), later: { a: 1 } })(response));
  assert.equal(await client({ server }).guard("note.add", () => "added")({ text: "a" }), "added");
});

test("with no executor, only a call's own lost ALLOW runs", async (t) => {
  let calls = 0;
  const server = await before(t, "ValidateAction", async (response, real) => {
    const body = await real();
    return ++calls % 2 === 0 ? response.end(body) : response.destroy();
  });
  const [tool, args] = [spy(), { order: await order(), amount: "1.00 EUR" }];
  const refund = () => client({ server, executorToken: null }).guard("refund.issue", tool)(args, { callId: "c" });
  await refund();
  await assert.rejects(refund(), /it may have run/);
  assert.deepEqual(tool.runs, [args]);
});
