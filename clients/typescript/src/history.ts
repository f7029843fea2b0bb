// What the AI SDK's messages say of a tool call. A client can forge them, so they only tell what to ask Precept.

import type { ModelMessage, ToolResultPart } from "ai";
import { reviewIn } from "./errors.ts";
import { encode } from "./json.ts";

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
}

type Part = Exclude<ModelMessage["content"], string>[number];

function partsOf(message: ModelMessage | undefined): Part[] {
  return message === undefined || typeof message.content === "string" ? [] : message.content;
}

/** Returns the id of the approval by which the last message resumes a call, if it does. */
export function resumingApprovalId(messages: ModelMessage[], toolCallId: string): string | undefined {
  const last = partsOf(messages.at(-1));
  if (last.some((part) => part.type === "tool-result" && part.toolCallId === toolCallId)) {
    return undefined; // an earlier call with the same id
  }
  const approved = new Set(last.flatMap((part) => (part.type === "tool-approval-response" && part.approved ? [part.approvalId] : [])));
  const requests = messages.flatMap(partsOf).filter((part) => part.type === "tool-approval-request");
  return requests.findLast((request) => request.toolCallId === toolCallId && approved.has(request.approvalId))?.approvalId;
}

/** Returns the latest case of a call to the same tool with the same input, unless the tool has run since. */
export function latestReview(messages: ModelMessage[], call: ToolCall): string | undefined {
  const same = new Map<string, boolean>(); // by a call's id, which a later call may have too
  let reviewId: string | undefined;
  for (const part of messages.flatMap(partsOf)) {
    if (part.type === "tool-call") {
      same.set(part.toolCallId, part.toolName === call.toolName && sameInput(part.input, call.input));
    } else if (part.type === "tool-approval-request" && same.get(part.toolCallId)) {
      reviewId = reviewIn(part.reason) ?? reviewId;
    } else if (part.type === "tool-result" && same.get(part.toolCallId)) {
      const refusal = refusalIn(part.output);
      reviewId = refusal === undefined ? undefined : (reviewIn(refusal) ?? reviewId);
    }
  }
  return reviewId;
}

function refusalIn(output: ToolResultPart["output"]): string | undefined {
  if (output.type === "execution-denied") {
    return output.reason ?? "";
  }
  return output.type === "error-text" ? output.value : undefined;
}

function sameInput(a: unknown, b: unknown): boolean {
  try {
    return encode(a) === encode(b);
  } catch {
    return false;
  }
}
