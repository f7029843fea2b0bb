// Reads the server's answers. Each reader checks the fields that are used, and ignores the others.

import { malformedAnswer, PreceptError } from "./errors.ts";
import { decode, isPlain } from "./json.ts";
import type { Confirmation, Decision, Forecast, Load, Obligation, Option, OptionsPage, Range, Reason, Review, TaskCredential } from "./messages.ts";
import { outlooks, reviewStatuses, verdicts } from "./messages.ts";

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
    reasons: readReasons(m),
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

const readReasons = (m: Message) => list(m, "reasons").map(message).map(readReason);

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
    confirm: flag(m, "confirm"),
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

export function readBatch<T>(answer: unknown, size: number, read: (response: unknown) => T): (T | PreceptError)[] {
  const results = list(message(answer), "results").map(message);
  if (results.length !== size) {
    throw malformedAnswer(`it has ${results.length} results for ${size} requests`);
  }
  return results.map((result) => {
    if (result.failure === undefined) {
      return read(result.response);
    }
    const failure = message(result.failure);
    return new PreceptError(statusCodes[Number(failure.code)] ?? "UNKNOWN", text(failure, "message"));
  });
}

export function readReview(answer: unknown): Review {
  const m = message(message(answer).review);
  return { reviewId: required(m, "review_id"), status: oneOf(m, "status", "REVIEW_STATUS_", reviewStatuses) };
}

export function readConfirmation(answer: unknown): Confirmation {
  const m = message(message(message(answer).review).confirmation);
  return { ...readReview(answer), principal: required(m, "principal"), text: required(m, "text"), answered: isPlain(m.answer) };
}

export function readForecast(answer: unknown): Forecast {
  const m = message(answer);
  return { wouldGet: oneOf(m, "verdict", "VERDICT_", verdicts), reasons: readReasons(m), obligations: list(m, "obligations").map(message).map(readObligation) };
}

export function readOptions(answer: unknown): OptionsPage {
  const m = message(answer);
  return { options: list(m, "options").map(message).map(readOption), nextPageToken: text(m, "next_page_token") || undefined };
}

function readOption(m: Message): Option {
  return {
    action: required(m, "action"),
    args: message(m.args ?? {}),
    outlook: oneOf(m, "outlook", "OUTLOOK_", outlooks),
    ranges: list(m, "ranges").map(message).map(readRange),
    reasons: readReasons(m),
    dependsOn: list(m, "depends_on").map(String),
    text: text(m, "text"),
  };
}

function readRange(m: Message): Range {
  return {
    arg: required(m, "arg"),
    verdict: oneOf(m, "verdict", "VERDICT_", verdicts),
    upTo: text(m, "up_to") || undefined,
    values: list(m, "values").map(String),
    reasons: readReasons(m),
  };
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
