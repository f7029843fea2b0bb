// Requests with a private authority or a client certificate, for which fetch has no setting. It needs Node.js.

import type { Resolved } from "./settings.ts";

/** As much of fetch as the transport uses. */
export type Post = (
  url: string,
  request: { method: "POST"; redirect: "manual"; headers: Record<string, string>; body: string; signal: AbortSignal },
) => Promise<{ status: number; body: AsyncIterable<Uint8Array> | null }>;

export function postWith(files: NonNullable<Resolved["files"]>): Post {
  const [fs, https] = [process.getBuiltinModule("node:fs"), process.getBuiltinModule("node:https")];
  const read = (name: keyof typeof files) => {
    const pem = files[name] ? fs.readFileSync(files[name]) : undefined;
    if (pem?.includes("-----BEGIN ") === false) { // an empty ca would mean the host's authorities
      throw new TypeError(`${files[name]} is not PEM; give ${name} a file with a -----BEGIN line`);
    }
    return pem;
  };
  const agent = new https.Agent({
    ca: read("ca"), cert: read("cert"), key: read("key"), keepAlive: true, minVersion: "TLSv1.2", rejectUnauthorized: true,
  });
  return (url, { method, headers, body, signal }) =>
    new Promise((resolve, reject) => {
      https.request(url, { method, headers, signal, agent }, (response) => resolve({ status: response.statusCode ?? 0, body: response }))
        .on("error", reject)
        .end(body);
    });
}
