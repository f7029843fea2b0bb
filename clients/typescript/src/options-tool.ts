// The AI SDK's tool that tells a model what is open.

import { jsonSchema, type Tool } from "ai";
import type { Precept } from "./client.ts";
import { messageOf } from "./errors.ts";
import { isPlain } from "./json.ts";

export const optionsToolName = "precept_options";
const pageSize = 50;

export type OptionsTool = Tool<{ action?: string; args?: Record<string, unknown>; page_token?: string }, string>;

/** What the host has said of one of its guarded tools. */
export interface GuardedName {
  name: string;
  action: string;
  principal: string | undefined;
}

export function newOptionsTool(precept: Precept, tools: GuardedName[], principal: string | undefined): OptionsTool {
  const list = async (query: unknown, signal?: AbortSignal): Promise<string> => {
    const { name, args, pageToken } = read(query);
    const tool = tools.find((t) => t.name === name) ?? tools.find((t) => t.action === name);
    const page = await precept.listOptions({ action: tool?.action ?? name, principal: tool ? tool.principal : principal, args, pageSize, pageToken }, signal);
    const lines = page.options.map(({ action, text }) => {
      const names = tools.filter((t) => t.action === action && t.name !== action).map((t) => t.name);
      return names.length > 0 ? `${text} (tool: ${names.join(", ")})` : text;
    });
    if (page.nextPageToken !== undefined) {
      lines.push(`There are more. Call again with the same action and args, and the page_token "${page.nextPageToken}".`);
    }
    return lines.join("\n") || "There are no options.";
  };
  return {
    description: "List what you may do for this customer now, and within which limits. " +
      "Call it before you offer or promise anything. It does nothing, and reserves nothing.",
    inputSchema: jsonSchema({
      type: "object",
      properties: {
        action: { type: "string", description: "Only this tool. Leave it out for all." },
        args: { type: "object", description: "Some of that tool's arguments, if you know them." },
        page_token: { type: "string", description: "From the last line of the page before." },
      },
    }),
    execute: (query, { abortSignal }) => list(query, abortSignal).catch((error: unknown) => `The options could not be listed: ${messageOf(error)}`),
  };
}

/** The SDK does not check an input against a plain JSON Schema. */
function read(query: unknown): { name: string; args: object | undefined; pageToken: string } {
  if (isPlain(query)) {
    const [name, args, pageToken] = [query.action ?? "", query.args ?? {}, query.page_token ?? ""];
    if (typeof name === "string" && isPlain(args) && typeof pageToken === "string") {
      return { name, args: Object.keys(args).length > 0 ? args : undefined, pageToken };
    }
  }
  throw new TypeError("give action and page_token as strings, and args as an object");
}
