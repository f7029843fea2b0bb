// One method of the API over HTTP/JSON, tried again within one deadline.

import { malformedAnswer, messageOf, PreceptError } from "./errors.ts";
import { isPlain } from "./json.ts";
import type { Resolved } from "./settings.ts";
import { type Post, postWith } from "./tls.ts";

const maxAnswerBytes = 16 << 20;

export interface Call {
  /** As `DecisionService/Redeem`. Sending its request twice must do no harm. */
  method: string;
  token: string;
  request: object;
  /** How long the server is asked to hold the call. */
  longPollMs?: number;
  signal?: AbortSignal;
}

export class Transport {
  readonly #origin: string;
  readonly #timeoutMs: number;
  readonly #post: Post;

  constructor({ origin, timeoutMs, files }: Resolved) {
    this.#origin = origin;
    this.#timeoutMs = timeoutMs;
    this.#post = files ? postWith(files) : (url, request) => fetch(url, request);
  }

  /** Returns the answer's JSON. It throws a PreceptError, or the reason of the caller's signal. */
  async call(call: Call): Promise<unknown> {
    const longPoll = call.longPollMs ?? 0;
    const deadline = performance.now() + longPoll + this.#timeoutMs;
    for (let backoff = 50; ; backoff = Math.min(2 * backoff, 1000)) {
      try {
        // An attempt gets half the timeout, so that there is time for another if its connection dies silently.
        return await this.#attempt(call, Math.min(longPoll + this.#timeoutMs / 2, deadline - performance.now()));
      } catch (error) {
        call.signal?.throwIfAborted();
        const pause = backoff * (0.5 + Math.random() / 2);
        if (!isTransient(error) || performance.now() + 2 * pause >= deadline) {
          throw error;
        }
        await sleep(pause, call.signal);
      }
    }
  }

  async #attempt({ method, token, request, signal }: Call, limitMs: number): Promise<unknown> {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), Math.max(limitMs, 0));
    try {
      const { status, body } = await this.#post(`${this.#origin}/precept.v1.${method}`, {
        method: "POST",
        redirect: "manual",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: JSON.stringify(request),
        signal: signal ? AbortSignal.any([timeout.signal, signal]) : timeout.signal,
      });
      const answer = await readJson(body);
      if (status !== 200) {
        throw errorFromStatus(status, answer, token);
      }
      return answer;
    } catch (error) {
      if (error instanceof PreceptError) {
        throw error;
      }
      throw timeout.signal.aborted
        ? new PreceptError("DEADLINE_EXCEEDED", `no answer from ${this.#origin} in time`)
        : connectionError(this.#origin, error);
    } finally {
      clearTimeout(timer);
    }
  }
}

function isTransient(error: unknown): boolean {
  return error instanceof PreceptError && ["UNAVAILABLE", "DEADLINE_EXCEEDED"].includes(error.code);
}

/** Returns undefined for a body that is not JSON. */
async function readJson(body: AsyncIterable<Uint8Array> | null): Promise<unknown> {
  const decoder = new TextDecoder();
  let [text, size] = ["", 0];
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > maxAnswerBytes) {
      throw malformedAnswer("it is larger than 16 MiB");
    }
    text += decoder.decode(chunk, { stream: true });
  }
  try {
    return JSON.parse(text + decoder.decode());
  } catch {
    return undefined;
  }
}

function errorFromStatus(status: number, answer: unknown, token: string): PreceptError {
  if (isPlain(answer) && typeof answer.code === "string" && /^[A-Z_]{1,30}$/.test(answer.code) && typeof answer.message === "string") {
    // With 429 the server is busy. With 413 the same code means a request that will never fit.
    return new PreceptError(status === 429 ? "UNAVAILABLE" : answer.code, answer.message.replaceAll(token, "(token)").slice(0, 1000));
  }
  const isFromProxy = [429, 502, 503, 504].includes(status);
  return isFromProxy ? new PreceptError("UNAVAILABLE", `a proxy answered HTTP ${status}`) : malformedAnswer(`HTTP ${status}`);
}

// The error has no cause, which could hold what the other side sent, and so an echo of the token.
function connectionError(origin: string, error: unknown): PreceptError {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const code = cause instanceof Error && "code" in cause ? String(cause.code) : "";
  if (/CERT|TLS|SSL|SIGNATURE|EPROTO/.test(code)) {
    return new PreceptError("UNKNOWN", `TLS with ${origin} failed (${code}); check PRECEPT_TLS, PRECEPT_CA and PRECEPT_CERT`);
  }
  return new PreceptError("UNAVAILABLE", `no answer from ${origin}: ${code || messageOf(cause)}`);
}

export function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal?.addEventListener("abort", abort, { once: true });
  });
}
