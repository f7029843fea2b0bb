// The id of the record that a tool made, found in its result by the schema's `record` path.

import { decodeBigInts } from "./json.ts";

const maxIdBytes = 512;

/** Returns the id at a path such as `data.0.id`, or undefined if there is none that Precept would take. */
export function recordIn(value: unknown, path: string): string | undefined {
  const [keys, result] = [path.split("."), parsed(value)];
  const inBlocks = idsInBlocks(result, keys);
  if (inBlocks.length > 0) {
    return only(inBlocks);
  } else if (member(result, "isError") === true) {
    return idAt(result, keys);
  }
  return idAt(result, keys)
    ?? idAt(member(result, "structuredContent"), keys)
    ?? idAt(member(result, "structured_content"), keys)
    ?? only(idsInBlocks(member(result, "content"), keys));
}

/** Whether Precept takes a text as a record. */
export function isId(text: string): boolean {
  return text !== "" && !/[\p{Cc}\p{Cs}]|^\s|\s$/u.test(text) && new TextEncoder().encode(text).length <= maxIdBytes;
}

/** Looks in the JSON of a block of text content, as MCP tools return, or of a list of blocks. */
function idsInBlocks(content: unknown, keys: string[]): string[] {
  const blocks = [content].flat().filter((block) => member(block, "type") === "text");
  return blocks.flatMap((block) => idAt(member(block, "text"), keys) ?? []);
}

function only(ids: string[]): string | undefined {
  return new Set(ids).size === 1 ? ids[0] : undefined;
}

function idAt(value: unknown, keys: string[]): string | undefined {
  const text = textOf(keys.reduce((parent, key) => member(parsed(parent), key), value));
  return isId(text) ? text : undefined;
}

/** Returns a string, or the digits of a whole number. A float of 2^53 or more may have lost some. */
export function textOf(value: unknown): string {
  const id: unknown = typeof member(value, "toJSON") === "function" ? (value as { toJSON(): unknown }).toJSON() : value; // as of an ObjectId
  return typeof id === "string" || typeof id === "bigint" || Number.isSafeInteger(id) ? String(id) : "";
}

/** Returns what a string or bytes hold as JSON, or undefined if they hold none. Any other value stays as it is. */
function parsed(value: unknown): unknown {
  const text = value instanceof Uint8Array ? new TextDecoder().decode(value) : value;
  try {
    return typeof text === "string" ? decodeBigInts(text) : value;
  } catch {
    return undefined;
  }
}

/** Returns a map's or an array's item, or an object's property. */
function member(parent: unknown, key: string): unknown {
  if (parent instanceof Map) {
    return parent.get(key);
  } else if (Array.isArray(parent)) {
    return /^\d{1,9}$/.test(key) ? parent[Number(key)] : undefined;
  }
  return typeof parent === "object" && parent !== null ? Reflect.get(parent, key) : undefined;
}
