// Real servers with the example's pack and the tests' own, and ways to look at what they recorded.

import { Precept } from "@precept-graph/client";
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const run = promisify(execFile);
export const binary = process.env.PRECEPT_TEST_BINARY;
export const root = process.env.PRECEPT_TEST_ROOT;
export const adminToken = "test-admin";

for (const name of Object.keys(process.env).filter((variable) => /^PRECEPT_(?!TEST_)/.test(variable))) {
  Reflect.deleteProperty(process.env, name);
}

export const serve = (...flags) => serveOnly("--pack", "examples/pack", "--pack", "test/pack", ...flags);

/** Starts a server with no pack but those among the flags. */
export async function serveOnly(...flags) {
  const args = ["serve", "--listen", "127.0.0.1:0", "--data", crypto.randomUUID(), ...flags];
  const child = spawn(binary, args, { env: { ...process.env, PRECEPT_ADMIN_TOKEN: adminToken }, stdio: ["ignore", "pipe", "inherit"] });
  process.on("exit", () => child.kill());
  const exited = once(child, "exit");
  for await (const line of createInterface(child.stdout)) {
    const address = /listening on (\S+)/.exec(line)?.[1];
    if (address) {
      child.stdout.resume();
      return { address, stop: () => (child.kill(), exited) };
    }
  }
  throw new Error("precept serve ended before it listened");
}

export const shop = await serve();

export async function api(method, request, token = adminToken, server = shop) {
  const response = await fetch(`http://${server.address}/precept.v1.${method}`, {
    method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(request),
  });
  const answer = await response.json();
  assert.equal(response.status, 200, answer.message);
  return answer;
}

const grant = async (name, role, rights) => (await api("AccessService/CreateGrant", { grant: { name, roles: [role], ...rights } })).token;
export const tokens = {
  agent: await grant("bot", "agent", { actions: ["*"], dry_run: true }),
  executor: await grant("runner", "executor"),
  reviewer: await grant("supervisor", "reviewer"),
  ingester: await grant("feed", "ingester", { sources: ["shop"] }),
};

export const client = (settings) => new Precept({ server: shop.address, token: tokens.agent, executorToken: tokens.executor, ...settings });

/** Loads an order's total, by default that of a new order, and returns its id. */
export async function order(total = "1000.00", id = crypto.randomUUID()) {
  await client({ token: tokens.ingester }).loadEvent("orders", { id, total, at: new Date() });
  return id;
}

export const approve = (review_id) => api("ReviewService/AnswerReview", { review_id, approve: true }, tokens.reviewer);
export const reject = (review_id) => api("ReviewService/AnswerReview", { review_id, reject: true }, tokens.reviewer);

/** The decisions on an order, oldest first, without redemptions. */
export async function decisions(id) {
  const page = await api("AuditService/ListDecisions", { node: `Order/${id}` });
  const whole = await Promise.all((page.decisions ?? []).reverse().map(({ decision_id }) => api("AuditService/GetDecision", { decision_id })));
  return whole.map((answer) => answer.decision).filter((d) => !d.redeems);
}

/** Each decision on an order with what became of it, as in "ALLOW SUCCEEDED". */
export async function story(id) {
  const words = (d) => [d.verdict, ...(d.outcomes ?? []).map((o) => o.status)].join(" ").replace(/VERDICT_|OUTCOME_STATUS_/g, "");
  return (await decisions(id)).map(words);
}

/** A tool that keeps the arguments of each run in `runs`. */
export function spy(body = () => ({ id: "r1" })) {
  const tool = (args) => (tool.runs.push(args), body(args));
  tool.runs = [];
  return tool;
}

/** Returns what a promise is rejected with. */
export const thrown = (promise) => promise.then((value) => assert.fail(`it gave ${JSON.stringify(value)}`), (error) => error);
