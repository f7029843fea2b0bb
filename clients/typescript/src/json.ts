// JSON that loses nothing: what Precept decides on is what the tool gets.

const maxDepth = 100;

/** Copies plain data. It refuses whatever JSON would drop or change, such as a Map or NaN. */
export function snapshot<T>(value: T, path = "args", depth = 0): T {
  if (depth > maxDepth) {
    throw new TypeError(`a value is circular, or nested more than ${maxDepth} deep`);
  } else if (value === null || ["string", "boolean", "bigint"].includes(typeof value) || Number.isFinite(value)) {
    return value;
  } else if (value instanceof Date && !Number.isNaN(value.getTime())) {
    return new Date(value.getTime()) as T;
  } else if (Array.isArray(value)) {
    return Array.from(value, (item: unknown, i) => snapshot(item, `${path}[${i}]`, depth + 1)) as T;
  } else if (isPlain(value)) {
    const defined = Object.entries(value).filter(([, item]) => item !== undefined);
    return Object.fromEntries(defined.map(([key, item]) => [key, snapshot(item, `${path}.${key}`, depth + 1)])) as T;
  }
  throw new TypeError(`${path} is not JSON; give a string, a finite number, a bigint, a boolean, null, a Date, an array or a plain object`);
}

export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) {
    return false;
  }
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null; // of any realm
}

/** Writes plain data with its keys in order. A bigint keeps every digit. */
export function encode(value: unknown): string {
  return write(snapshot(value));
}

function write(value: unknown): string {
  if (typeof value === "bigint") {
    return String(value);
  } else if (Array.isArray(value)) {
    return `[${value.map(write).join(",")}]`;
  } else if (isPlain(value)) {
    const members = Object.keys(value).sort().map((key) => `${JSON.stringify(key)}:${write(value[key])}`);
    return `{${members.join(",")}}`;
  }
  return JSON.stringify(value);
}

/** Reads JSON. A number that a float might round, which is any but a whole one of up to 15 digits, becomes a string. */
export function decode(text: string): unknown {
  JSON.parse(text); // throws for text that is not JSON, which the quoting below could make valid
  return JSON.parse(text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) => (/^"|^-?\d{1,15}$/.test(token) ? token : `"${token}"`)));
}

// Node.js 22 has these, and TypeScript's library does not know them yet.
const exactJson = JSON as unknown as {
  parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): boolean;
};

/** Reads JSON so that JSON.stringify writes each number again with the same digits. */
export function decodeExact(text: string): unknown {
  return exactJson.parse(text, (_, value, { source }) => (typeof value === "number" ? exactJson.rawJSON(source) : value));
}

/** Reads JSON, with a bigint for each number that is written as a whole one. */
export function decodeBigInts(text: string): unknown {
  return exactJson.parse(text, (_, value, { source }) => (typeof value === "number" && /^-?\d+$/.test(source) ? BigInt(source) : value));
}

/** Tells a plain object from anything else, the numbers of decodeExact included. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return isPlain(value) && !exactJson.isRawJSON(value);
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export async function sha256(data: string | Uint8Array): Promise<string> {
  const sum = await crypto.subtle.digest("SHA-256", typeof data === "string" ? new TextEncoder().encode(data) : Uint8Array.from(data));
  return Array.from(new Uint8Array(sum), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
