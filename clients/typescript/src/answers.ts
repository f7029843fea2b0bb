// Reads the server's answers. Each reader checks the fields that are used, and ignores the others.

import { malformedAnswer, PreceptError } from "./errors.ts";
import { decode, isPlain } from "./json.ts";
import type { Decision, Load, Obligation, Reason, Review, TaskCredential } from "./messages.ts";
import { reviewStatuses, verdicts } from "./messages.ts";

const statusCodes = [
  "OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED",
  "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS",
  "UNAUTHENTICATED",
];

type Message = Record<string, unknown>;

function message(value: unknown): Message {
  if (!isPlain(value)) {
    throw malformedAnswer("an object is missing");
  }
  return value;
}

/** Returns a field, or the zero value for one that was left out. */
function field<T extends string | boolean | unknown[]>(m: Message, name: string, zero: T): T {
  const value = m[name] === undefined ? zero : m[name];
  if (Array.isArray(zero) ? !Array.isArray(value) : typeof value !== typeof zero) {
    throw malformedAnswer(`${name} is of the wrong type`);
  }
  return value as T;
}

const text = (m: Message, name: string) => field<string>(m, name, "");
const flag = (m: Message, name: string) => field<boolean>(m, name, false);
const list = (m: Message, name: string) => field<unknown[]>(m, name, []);

function required(m: Message, name: string): string {
  if (text(m, name) === "") {
    throw malformedAnswer(`it has no ${name}`);
  }
  return text(m, name);
}

function oneOf<T extends string>(m: Message, name: string, prefix: string, values: readonly T[]): T {
  const found = values.find((value) => m[name] === prefix + value);
  if (found === undefined) {
    throw malformedAnswer(`it has no known ${name}`);
  }
  return found;
}

/** `askedAt` is when the request was sent, by Date.now. */
export function readDecision(answer: unknown, askedAt: number): Decision {
  const m = message(answer);
  const execution = message(m.execution ?? {});
  const timeLeft = text(execution, "time_left");
  if (!/^(-?\d{1,10}(\.\d+)?s)?$/.test(timeLeft)) {
    throw malformedAnswer("time_left is not in seconds");
  }
  return {
    verdict: oneOf(m, "verdict", "VERDICT_", verdicts),
    decisionId: required(m, "decision_id"),
    reasons: list(m, "reasons").map(message).map(readReason),
    obligations: list(m, "obligations").map(message).map(readObligation),
    permit: text(m, "permit") || undefined,
    redeemRequired: flag(m, "redeem_required"),
    reviewId: text(m, "review_id") || undefined,
    dryRun: flag(m, "dry_run"),
    repeated: flag(m, "repeated"),
    attemptId: text(m, "attempt_id") || undefined,
    permitDecisionId: text(m, "permit_decision_id") || undefined,
    recordPath: text(execution, "record_path") || undefined,
    startBy: timeLeft ? new Date(askedAt + parseFloat(timeLeft) * 1000) : undefined,
  };
}

function readReason(m: Message): Reason {
  return {
    code: String(m.code ?? "UNSPECIFIED").replace(/^REASON_CODE_/, ""),
    rule: text(m, "rule"),
    message: text(m, "message"),
    remedy: text(m, "remedy"),
    retryable: flag(m, "retryable"),
    floor: flag(m, "floor"),
    approvers: text(m, "approvers"),
    needsFacts: flag(m, "needs_facts"),
  };
}

function readObligation(m: Message): Obligation {
  const [name, json, rule] = [required(m, "name"), required(m, "value_json"), text(m, "rule")];
  try {
    return { name, value: decode(json), rule };
  } catch {
    throw malformedAnswer("an obligation's value is not JSON");
  }
}

export function readBatch(answer: unknown, size: number, askedAt: number): (Decision | PreceptError)[] {
  const results = list(message(answer), "results").map(message);
  if (results.length !== size) {
    throw malformedAnswer(`it has ${results.length} results for ${size} requests`);
  }
  return results.map((result) => {
    if (result.failure === undefined) {
      return readDecision(result.response, askedAt);
    }
    const failure = message(result.failure);
    return new PreceptError(statusCodes[Number(failure.code)] ?? "UNKNOWN", text(failure, "message"));
  });
}

export function readReview(answer: unknown): Review {
  const m = message(message(answer).review);
  return { reviewId: required(m, "review_id"), status: oneOf(m, "status", "REVIEW_STATUS_", reviewStatuses) };
}

export function readOutcome(answer: unknown): void {
  required(message(message(answer).outcome), "status");
}

export function readTaskCredential(answer: unknown): TaskCredential {
  const grant = message(message(answer).grant);
  return { token: required(message(answer), "token"), task: required(grant, "task"), expiresAt: new Date(required(grant, "expires_at")) };
}

export function readLoad(answer: unknown): Load {
  const m = message(message(answer).load);
  return { facts: Number(text(m, "facts")), notes: list(m, "notes").map(String) };
}
