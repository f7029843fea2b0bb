// How an obligation is met, and the one handler that comes with the client.

import { decodeExact, isJson, isRecord, snapshot } from "./json.ts";

/** Meets one kind of obligation. It needs `before`, `after` or both; each gets the obligation's value. */
export interface Handler<Args = unknown> {
  /** Runs before the tool, on a copy of its arguments. If it throws, the tool does not run. */
  before?: (value: unknown, args: Args) => unknown;
  /** Returns the result to give in place of the tool's. If it throws, the result is withheld. */
  after?: (value: unknown, result: unknown) => unknown;
}

/**
 * Removes the fields that the obligation lists from a record, a list of records or their JSON text, at any depth and in strings
 * that are JSON. `Account.bank_details` removes that key, and also `bank_details` and `bankDetails`. It withholds any other result.
 */
export const redact: Handler = {
  before: (value) => keysOf(value),
  after(value, result) {
    const keys = keysOf(value);
    return keys.size === 0 || result === undefined ? result : recordsWithout(keys, snapshot(result, "result"));
  },
};

/** A key in text that is nearly JSON, such as several lines of it, or a part. */
const quotedKey = /["']([^"'\\]{1,200})\\*["']\s*:/g;

function fold(key: string): string {
  return key.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

function keysOf(fields: unknown): Set<string> {
  if (!Array.isArray(fields) || !fields.every((field) => typeof field === "string")) {
    throw new TypeError("redact needs a list of field names");
  }
  return new Set(fields.flatMap((field) => [field, field.slice(field.lastIndexOf(".") + 1)]).map(fold));
}

/** Refuses anything but records, since elsewhere a field cannot be found by its name. */
function recordsWithout(keys: Set<string>, result: unknown): unknown {
  if (typeof result === "string") {
    return JSON.stringify(recordsWithout(keys, decodeExact(result)));
  } else if (result !== null && ![result].flat().every(isRecord)) {
    throw new TypeError("redact needs an object or an array of objects; have the tool return one");
  }
  return without(keys, result);
}

function without(keys: Set<string>, value: unknown): unknown {
  if (Array.isArray(value)) {
    return value.map((item) => without(keys, item));
  } else if (typeof value === "string") {
    return textWithout(keys, value);
  } else if (!isRecord(value)) {
    return value;
  }
  const isBlock = value.type === "text" && typeof value.text === "string"; // of content, as MCP tools return
  const kept = Object.entries(value).filter(([key]) => !keys.has(fold(key)));
  return Object.fromEntries(kept.map(([key, item]) => [key, isBlock && key === "text" ? recordsWithout(keys, item) : without(keys, item)]));
}

function textWithout(keys: Set<string>, text: string): string {
  if (isJson(text)) {
    const inner = decodeExact(text);
    const rest = JSON.stringify(without(keys, inner));
    if (rest !== JSON.stringify(inner)) {
      return rest;
    }
  }
  if (Array.from(text.matchAll(quotedKey)).some(([, key = ""]) => keys.has(fold(key)))) {
    throw new TypeError("a field is in text that is not JSON");
  }
  return text;
}
