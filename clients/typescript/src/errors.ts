// What a call or a guard can throw, and the words in which a model reads it.

import type { Decision, Reason } from "./messages.ts";

/** A call that got no usable answer. It carries no verdict. */
export class PreceptError extends Error {
  override name = "PreceptError";
  /** The gRPC status, such as `UNAVAILABLE`. An answer that is not Precept's is `UNKNOWN`. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export function malformedAnswer(what: string): PreceptError {
  return new PreceptError("UNKNOWN", `the answer is not Precept's: ${what}`);
}

/** The tool did not run. The message is for the model. */
export class Refusal extends Error {
  override name = "Refusal";
  /** Undefined where Precept could not decide, a live source gave no answer, or its ALLOW could not be acted on. */
  readonly verdict: "DENY" | "REVIEW" | undefined;
  readonly action: string;
  readonly reasons: Reason[];
  readonly decisionId: string | undefined;
  /** The case that a REVIEW opened. Give it to the next call once it is approved. */
  readonly reviewId: string | undefined;

  constructor(action: string, decision: Decision | undefined, cause?: unknown) {
    super(refusalText(action, decision, cause), { cause });
    const lacksSource = sourceFailure(decision) !== undefined;
    this.verdict = decision?.verdict === "ALLOW" || lacksSource ? undefined : decision?.verdict;
    this.action = action;
    this.reasons = decision?.reasons ?? [];
    this.decisionId = decision?.decisionId;
    this.reviewId = lacksSource ? undefined : decision?.reviewId;
  }

  /** Frameworks give the model this, so it leaves out the class's name. */
  override toString(): string {
    return this.message;
  }
}

/** An earlier call with the same `callId` was allowed, and may have acted. */
export class MayHaveRun extends Refusal {
  override name = "MayHaveRun";
  override readonly verdict = "DENY";

  constructor(action: string, decision: Decision) {
    super(action, decision);
    this.message = `This call of ${action} was allowed before, so it may have run. It was not run again; check what it did before you make a new call.`;
  }
}

/** The tool ran, but an obligation could not be met on its result. */
export class Withheld extends Error {
  override name = "Withheld";

  constructor(action: string, obligation: string, cause: unknown) {
    // The cause may quote the result, so it stays out of what the model reads.
    super(`${action} ran, but its result is withheld: the obligation ${obligation} could not be met`, { cause });
  }
}

/** A tool throws this where it surely did nothing. The guard then reports FAILED, which releases the ALLOW. */
export class NoEffect extends Error {
  override name = "NoEffect";
}

export function messageOf(cause: unknown): string {
  return cause instanceof Error ? cause.message : String(cause);
}

/** Returns the reason of a REVIEW that a live source's failure gave. Nobody can approve such a case. */
function sourceFailure(decision: Decision | undefined): Reason | undefined {
  return decision?.verdict === "REVIEW" ? decision.reasons.find((r) => r.code === "SOURCE_UNAVAILABLE") : undefined;
}

function refusalText(action: string, decision: Decision | undefined, cause: unknown): string {
  const failure = sourceFailure(decision);
  if (failure !== undefined) {
    return `Precept could not decide, so ${action} did not run: ${failure.message} It may be worth trying again.`;
  }
  if (decision === undefined || decision.verdict === "ALLOW") {
    return `Precept could not decide, so ${action} did not run: ${messageOf(cause)}`;
  }
  const { verdict, reasons, reviewId } = decision;
  const sentences = reasons.slice(0, 3).flatMap((r) => [r.message, r.remedy]); // the decisive ones come first
  if (reasons.some((r) => r.retryable)) {
    sentences.push("It may be worth trying again.");
  }
  const review = reviewId === undefined ? ", so call it again to ask for one" : ` (review ${reviewId})`;
  const lead = verdict === "DENY" ? `Precept denied ${action}:` : `${action} needs a person's approval${review}:`;
  return [lead, ...new Set(sentences)].filter(Boolean).join(" ");
}

/** Reads back the case that the text of a refusal names. */
export function reviewIn(text = ""): string | undefined {
  return /^\S+ needs a person's approval \(review ([\w-]+)\):/.exec(text)?.[1];
}
