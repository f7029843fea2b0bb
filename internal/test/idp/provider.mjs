// Runs oidc-provider behind the test's TLS proxy. It reads its settings from SETTINGS, prints its port, and ends with its stdin.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const { default: Provider } = await import(pathToFileURL(process.env.LIBRARY).href);
const { issuer, clients, people } = JSON.parse(process.env.SETTINGS);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const hour = 3600;

const provider = new Provider(issuer, {
  clients,
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } }, // its pages load a font from another site
  ttl: { AccessToken: hour, Grant: hour, IdToken: 300, Interaction: hour, Session: hour },
  claims: { profile: ["name", "employee_id"], email: ["email", "email_verified"], groups: ["groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...people[sub], sub }) }),
});
provider.proxy = true;

const form = `<!doctype html><html lang="en"><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Login <input name="login"></label><button>Continue</button></form>`;

// interact asks who is there, and then gives their consent. It refuses anyone whom it does not know.
async function interact(req, res) {
  const { params } = await provider.interactionDetails(req, res);
  if (req.method === "GET") {
    return res.setHeader("Content-Type", "text/html").end(form);
  }
  const accountId = new URLSearchParams(await text(req)).get("login");
  if (!people[accountId]) {
    return provider.interactionFinished(req, res, { error: "access_denied", error_description: "<b>no such person</b>" });
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(req, res, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
const server = createServer((req, res) =>
  req.url.startsWith("/interaction/") ? interact(req, res).catch((e) => res.writeHead(400).end(String(e))) : serve(req, res));
server.listen(0, "127.0.0.1", () => console.log(`port ${server.address().port}`));
process.stdin.on("end", () => process.exit()).resume();
