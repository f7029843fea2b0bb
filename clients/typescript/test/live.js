// A server of its own reads a till live, by the pack that every guard is tested on.

import { guardTools } from "@precept-graph/client/ai";
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { adminToken, client, root, serveOnly, spy, thrown } from "./server.js";

test("nothing runs or waits while a live source is down, and then a credit counts once", async (t) => {
  const credits = [];
  let isDown = false;
  const till = createServer(({ url }, response) => {
    response.writeHead(isDown ? 503 : 200).end(JSON.stringify(url.endsWith("/credits") ? credits : { id: "1", total: 100 }));
  });
  t.after(() => till.close().closeAllConnections());
  await once(till.listen(0, "127.0.0.1"), "listening");
  process.env.TILL_URL = `http://127.0.0.1:${till.address().port}`;
  const server = await serveOnly("--pack", `${root}/test/guards/shop`, "--sources", `${root}/test/guards/shop/http.yaml`);
  t.after(server.stop);
  const precept = client({ server: server.address, token: adminToken, executorToken: adminToken });
  const tool = spy((args) => credits[credits.push({ id: `c${credits.length}`, ...args }) - 1]);
  const credit = precept.guard("credit", tool, { waitMs: 3_600_000 });

  isDown = true;
  const refusal = await thrown(credit({ sale: "1", amount: 40 }, { callId: "a" }));
  assert.match(refusal.message, /^Precept could not decide, so credit did not run: Cannot read till/);
  const { toolApproval } = guardTools(precept, { credit: { execute: tool } });
  assert.equal((await toolApproval.credit({ sale: "1", amount: 40 }, { toolCallId: "b", messages: [] })).type, "denied");
  assert.deepEqual(tool.runs, []);

  isDown = false;
  await credit({ sale: "1", amount: 40 }, { callId: "a" });
  assert.match((await thrown(credit({ sale: "1", amount: 61 }))).message, /Only 60 is left/);
  await credit({ sale: "1", amount: 60 });
  assert.equal(tool.runs.length, 2);
});
