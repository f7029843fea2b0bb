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

/** The customer said no. */
export class Declined extends Refusal {
  override name = "Declined";
  override readonly verdict = "DENY";
  override readonly reviewId = undefined;

  constructor(action: string, decision: Decision) {
    super(action, decision);
    this.message = `The customer declined, so ${action} did not run.`;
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

/** Tells a REVIEW that waits for the customer. Where facts are missing, their yes would not help. */
export function needsConfirmation({ verdict, reasons }: Decision): boolean {
  return verdict === "REVIEW" && reasons.some((r) => r.confirm) && !reasons.some((r) => r.needsFacts);
}

function refusalText(action: string, decision: Decision | undefined, cause: unknown): string {
  const failure = sourceFailure(decision);
  if (failure !== undefined) {
    return `Precept could not decide, so ${action} did not run: ${failure.message} It may be worth trying again.`;
  }
  if (decision === undefined || decision.verdict === "ALLOW") {
    return `Precept could not decide, so ${action} did not run: ${messageOf(cause)}`;
  }
  const { reasons } = decision;
  const forModel = reasons.filter((r) => !r.confirm || r.needsFacts); // the others are the customer's
  const sentences = forModel.slice(0, 3).flatMap((r) => [r.message, r.remedy]); // the decisive ones come first
  if (reasons.some((r) => r.retryable)) {
    sentences.push("It may be worth trying again.");
  }
  return [leadOf(action, decision), ...new Set(sentences)].filter(Boolean).join(" ");
}

function leadOf(action: string, decision: Decision): string {
  const { verdict, reviewId } = decision;
  const review = reviewId === undefined ? ", so call it again to ask for one" : ` (review ${reviewId})`;
  if (needsConfirmation(decision)) {
    return `${action} needs the customer's confirmation${review}${reviewId === undefined ? "." : ": This host cannot ask for it."}`;
  }
  return verdict === "DENY" ? `Precept denied ${action}:` : `${action} needs a person's approval${review}:`;
}

/** Reads back the case that the text of a refusal names. */
export function reviewIn(text = ""): string | undefined {
  return /^\S+ needs (?:a person's approval|the customer's confirmation) \(review ([\w-]+)\):/.exec(text)?.[1];
}
