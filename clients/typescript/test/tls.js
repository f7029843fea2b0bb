import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, client, run, serve, shop } from "./server.js";

async function certificate(name) {
  await run("openssl", [
    "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1", "-subj", `/CN=${name}`,
    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", `${name}.key`, "-out", `${name}.pem`,
  ]);
}

test("TLS trusts only the given authority, shows a certificate, and never falls back", async (t) => {
  await Promise.all(["server", "agent"].map(certificate));
  const secure = await serve("--tls-cert", "server.pem", "--tls-key", "server.key", "--tls-client-ca", "agent.pem");
  t.after(secure.stop);
  const note = (settings) => client({ server: secure.address, token: adminToken, ...settings }).validate({ action: "note.add", args: { text: "a" } });
  const own = { cert: "agent.pem", key: "agent.key" };
  assert.equal((await note({ ca: "server.pem", ...own })).verdict, "ALLOW");
  for (const settings of [{ ca: "agent.pem", ...own }, { tls: true }, { ca: "" }]) {
    await assert.rejects(note(settings), /TLS with https:.* failed/);
  }
  for (const settings of [{ ca: "server.pem" }, {}, { server: shop.address, tls: true }]) {
    await assert.rejects(note({ timeoutMs: 200, ...settings }), { name: "PreceptError" });
  }
});
