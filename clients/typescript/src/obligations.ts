// How an obligation is met, and the one handler that comes with the client.

import { isPlain, snapshot } from "./json.ts";

/** Meets one kind of obligation. It needs `before`, `after` or both; each gets the obligation's value. */
export interface Handler<Args = unknown> {
  /** Runs before the tool, on a copy of its arguments. If it throws, the tool does not run. */
  before?: (value: unknown, args: Args) => unknown;
  /** Returns the result to give in place of the tool's. If it throws, the result is withheld. */
  after?: (value: unknown, result: unknown) => unknown;
}

/**
 * Removes the fields that the obligation lists from a result of objects and arrays, at any depth.
 * `Account.bank_details` removes that key, and also `bank_details` and `bankDetails`. It does not look inside strings.
 */
export const redact: Handler = {
  before: (value) => keysOf(value),
  after(value, result) {
    if (!isPlain(result) && !Array.isArray(result)) {
      throw new TypeError("redact needs an object or an array; have the tool return one");
    }
    return without(keysOf(value), snapshot(result, "result"));
  },
};

function fold(key: string): string {
  return key.toLowerCase().replace(/[_ -]/g, "");
}

function keysOf(fields: unknown): Set<string> {
  if (!Array.isArray(fields) || !fields.every((field) => typeof field === "string")) {
    throw new TypeError("redact needs a list of field names");
  }
  return new Set(fields.flatMap((field) => [field, field.slice(field.lastIndexOf(".") + 1)]).map(fold));
}

function without(keys: Set<string>, value: unknown): unknown {
  if (Array.isArray(value)) {
    return value.map((item) => without(keys, item));
  } else if (isPlain(value)) {
    return Object.fromEntries(Object.entries(value).filter(([key]) => !keys.has(fold(key))).map(([key, item]) => [key, without(keys, item)]));
  }
  return value;
}
