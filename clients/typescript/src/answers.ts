// The server's answers, as types. Reading one checks each field that is used, and ignores the others.

import { PreceptError } from "./errors.ts";
import { decode, isPlain } from "./json.ts";

const verdicts = ["ALLOW", "DENY", "REVIEW"] as const;
const reviewStatuses = ["OPEN", "APPROVED", "REJECTED", "EXPIRED", "USED", "NEEDS_FACTS"] as const;
const statusCodes = [
  "OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED",
  "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS",
  "UNAUTHENTICATED",
];

export type Verdict = (typeof verdicts)[number];
export type ReviewStatus = (typeof reviewStatuses)[number];

/** The answer to a proposed action, or to a permit. Act only on an ALLOW that is no dry run. */
export interface Decision {
  decisionId: string;
  verdict: Verdict;
  reasons: Reason[];
  obligations: Obligation[];
  permit: string | undefined;
  /** The permit must be redeemed before the action is run. */
  redeemRequired: boolean;
  /** The case that a REVIEW opened. */
  reviewId: string | undefined;
  dryRun: boolean;
  /** The idempotency key has had this answer before. After such an ALLOW the action may have run. */
  repeated: boolean;
  /** That of the request which first got this answer. */
  attemptId: string | undefined;
  /** For a redemption, the ALLOW whose permit it was. */
  permitDecisionId: string | undefined;
}

/** One thing that stands against an action. */
export interface Reason {
  /** Such as `RULE_FAILED` or `NOT_GRANTED`. */
  code: string;
  /** As `policy#rule`; empty where no rule spoke. */
  rule: string;
  message: string;
  remedy: string;
  /** The same request may get another answer soon. */
  retryable: boolean;
  floor: boolean;
  /** The group that must approve. */
  approvers: string;
}

/** A duty that comes with an ALLOW. */
export interface Obligation {
  name: string;
  /** A decimal, or an integer of over 15 digits, is a string. */
  value: unknown;
  rule: string;
}

export interface Review {
  reviewId: string;
  status: ReviewStatus;
}

export interface TaskCredential {
  token: string;
  task: string;
  expiresAt: Date;
}

export interface Load {
  facts: number;
  notes: string[];
}

type Message = Record<string, unknown>;

export function garbled(what: string): PreceptError {
  return new PreceptError("UNKNOWN", `the answer is not Precept's: ${what}`);
}

function message(value: unknown): Message {
  if (!isPlain(value)) {
    throw garbled("an object is missing");
  }
  return value;
}

/** Returns a field, or the zero value for one that was left out. */
function field<T extends string | boolean | unknown[]>(m: Message, name: string, zero: T): T {
  const value = m[name] === undefined ? zero : m[name];
  if (Array.isArray(zero) ? !Array.isArray(value) : typeof value !== typeof zero) {
    throw garbled(`${name} is of the wrong type`);
  }
  return value as T;
}

const text = (m: Message, name: string) => field<string>(m, name, "");
const flag = (m: Message, name: string) => field<boolean>(m, name, false);
const list = (m: Message, name: string) => field<unknown[]>(m, name, []);

function required(m: Message, name: string): string {
  if (text(m, name) === "") {
    throw garbled(`it has no ${name}`);
  }
  return text(m, name);
}

function oneOf<T extends string>(m: Message, name: string, prefix: string, values: readonly T[]): T {
  const found = values.find((value) => m[name] === prefix + value);
  if (found === undefined) {
    throw garbled(`it has no known ${name}`);
  }
  return found;
}

export function readDecision(answer: unknown): Decision {
  const m = message(answer);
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
  };
}

function readObligation(m: Message): Obligation {
  const [name, json, rule] = [required(m, "name"), required(m, "value_json"), text(m, "rule")];
  try {
    return { name, value: decode(json), rule };
  } catch {
    throw garbled("an obligation's value is not JSON");
  }
}

export function readBatch(answer: unknown, size: number): (Decision | PreceptError)[] {
  const results = list(message(answer), "results").map(message);
  if (results.length !== size) {
    throw garbled(`it has ${results.length} results for ${size} requests`);
  }
  return results.map((result) => {
    if (result.failure === undefined) {
      return readDecision(result.response);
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
