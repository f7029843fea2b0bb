// Where the server is and who calls it, from options and from the variables that the CLI reads.

/** Each that is left out is read from its variable. */
export interface Settings {
  /** `host:port`. PRECEPT_SERVER, else 127.0.0.1:7450. */
  server?: string;
  /** The agent's token, or a task credential. PRECEPT_TOKEN. */
  token?: string;
  /** An executor's token, with which guards redeem and report; null for none. PRECEPT_EXECUTOR_TOKEN. */
  executorToken?: string | null;
  /** A confirmer's token, with which guards relay the customer's answers. PRECEPT_CONFIRMER_TOKEN, else the executor's. */
  confirmerToken?: string;
  /** Speak TLS. `ca`, `cert` and `key` imply it. PRECEPT_TLS. */
  tls?: boolean;
  /** A PEM file with the only authorities to trust. PRECEPT_CA. */
  ca?: string;
  /** PEM files with a client certificate and its key. PRECEPT_CERT, PRECEPT_KEY. */
  cert?: string;
  key?: string;
  /** How long one call may take, with its retries. The default is 10,000. */
  timeoutMs?: number;
}

export interface Resolved {
  origin: string;
  token: string | undefined;
  executorToken: string | undefined;
  confirmerToken: string | undefined;
  /** Undefined without TLS, or where the platform's own authorities are enough. */
  files: { ca: string; cert: string; key: string } | undefined;
  timeoutMs: number;
}

export function resolve(settings: Settings): Resolved {
  const env: Record<string, string | undefined> = globalThis.process?.env ?? {};
  const server = settings.server || env.PRECEPT_SERVER || "127.0.0.1:7450";
  if (!/^(\[[\da-f:.]+\]|[\w.-]+):\d+$/i.test(server) || !URL.canParse(`http://${server}`)) {
    throw new TypeError("the server is not host:port; write PRECEPT_SERVER like 127.0.0.1:7450");
  }
  const files = { ca: settings.ca || env.PRECEPT_CA || "", cert: settings.cert || env.PRECEPT_CERT || "", key: settings.key || env.PRECEPT_KEY || "" };
  const hasFile = Object.values(files).some(Boolean);
  const hasFileOption = "ca" in settings || "cert" in settings || "key" in settings; // even if empty: a token must never fall back to plaintext
  if (settings.tls === false && hasFileOption) {
    throw new TypeError("ca, cert and key are for TLS; leave them out, or leave out tls: false");
  }
  const secure = settings.tls ?? (parseTlsVariable(env.PRECEPT_TLS) || hasFileOption || hasFile);
  if (secure && !files.cert !== !files.key) {
    throw new TypeError("a client certificate needs both cert and key, or PRECEPT_CERT and PRECEPT_KEY; name a PEM file with each");
  }
  return {
    origin: `${secure ? "https" : "http"}://${server}`,
    // An unset variable of the caller's must not bring in another token, nor turn redeeming off.
    token: cleanToken("token" in settings ? settings.token : env.PRECEPT_TOKEN, "token"),
    executorToken: settings.executorToken === null ? undefined : cleanToken(settings.executorToken || env.PRECEPT_EXECUTOR_TOKEN, "executor's token"),
    confirmerToken: cleanToken(settings.confirmerToken || env.PRECEPT_CONFIRMER_TOKEN, "confirmer's token"),
    files: secure && hasFile ? files : undefined,
    timeoutMs: milliseconds(settings.timeoutMs ?? 10_000, "timeoutMs", 1),
  };
}

function parseTlsVariable(value: string | undefined): boolean {
  if (value && !/^(1|t|true|0|f|false)$/i.test(value)) {
    throw new TypeError(`PRECEPT_TLS is ${JSON.stringify(value)}; set it to true or false`);
  }
  return /^[1t]/i.test(value ?? "");
}

function cleanToken(token: string | undefined, what: string): string | undefined {
  if (/[^!-~]/.test(token?.trim() ?? "")) { // fetch's own error would quote it
    throw new TypeError(`the ${what} has a space, or a character that is not printable ASCII; remove it`);
  }
  return token?.trim() || undefined;
}

/** Refuses a duration that is out of a timer's range, since the timer would fire at once. */
export function milliseconds(value: number, name: string, min = 0): number {
  if (!(typeof value === "number" && value >= min && value <= 2e9)) {
    throw new TypeError(`${name} is ${value}; give milliseconds, from ${min} to 2,000,000,000`);
  }
  return value;
}
