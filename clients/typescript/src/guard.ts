// The steps around one tool: ask, then redeem, run, meet the obligations and report.

import { confirm, type Confirmer, forReviewers, isConfirmed, maxConfirmations } from "./confirm.ts";
import { malformedAnswer, MayHaveRun, messageOf, needsConfirmation, NoEffect, PreceptError, Refusal, Withheld } from "./errors.ts";
import { encode, sha256, snapshot } from "./json.ts";
import type { Confirmation, Decision, Obligation, Outcome, Proposal, Redemption, Review } from "./messages.ts";
import type { Handler } from "./obligations.ts";
import { isId, recordIn, textOf } from "./record.ts";
import { milliseconds } from "./settings.ts";

// The NoEffects that a guard has reported. If a guarded tool calls another, the inner one's does not show that the outer had no effect.
const reported = new WeakSet<NoEffect>();

/** The part of the client that a guard uses. */
interface Client extends Confirmer {
  readonly executes: boolean;
  validate(proposal: Proposal, signal?: AbortSignal): Promise<Decision>;
  getReview(reviewId: string, options: { waitMs?: number; signal?: AbortSignal }): Promise<Review>;
  redeem(redemption: Redemption, signal?: AbortSignal): Promise<Decision>;
  reportOutcome(outcome: Outcome): Promise<void>;
}

export interface GuardOptions<Args = unknown, Result = unknown> {
  /** Whom the agent acts for, such as `Customer/7`. The default is the credential's. */
  principal?: string;
  /** Shows a confirmation's text to its principal. True is a yes, and false a no. Nothing else is an answer. */
  askCustomer?: (confirmation: Confirmation, call: { signal?: AbortSignal }) => boolean | PromiseLike<boolean>;
  /** How long to wait for a person on REVIEW. The default is not to. */
  waitMs?: number;
  /** Brings the facts up to date before each question. If it throws, the tool does not run. */
  refresh?: (args: Args, call: { signal?: AbortSignal }) => unknown;
  /** A handler for each obligation, by name. With any other, the tool does not run. */
  obligations?: Record<string, Handler<Args>>;
  /** What a run cost, such as `0.0042 USD`, and the id of the record that it produced. The default record is the schema's. */
  outcome?: (result: Result) => Pick<Outcome, "cost" | "record">;
  /** Is told of an outcome that could not be reported in full. The default is console.warn. */
  onReportError?: (error: unknown) => void;
}

export interface CallOptions {
  /** Names this tool call and no other. A call that is made again runs once. */
  callId?: string;
  /** Offers the approval of an earlier Refusal's case. */
  reviewId?: string;
  /** In place of the guard's. */
  principal?: string;
  signal?: AbortSignal;
}

/** An ALLOW, with the arguments that it is for. */
export interface Allowed<Args> {
  decision: Decision;
  args: Args;
  /** Its key was random, so no other attempt can hold its permit. */
  hasRandomKey: boolean;
}

export class Guard<Args extends object, Result> {
  readonly #client: Client;
  readonly #action: string;
  readonly #options: GuardOptions<Args, Result>;

  constructor(client: Client, action: string, options: GuardOptions<Args, Result>) {
    milliseconds(options.waitMs ?? 0, "waitMs");
    this.#client = client;
    this.#action = action;
    this.#options = options;
  }

  /** Returns an ALLOW, or throws a Refusal. */
  async ask(input: Args, call: CallOptions): Promise<Allowed<Args>> {
    try {
      const args = snapshot(input);
      const principal = call.principal ?? this.#options.principal;
      const hasRandomKey = !call.callId;
      const idempotencyKey = hasRandomKey ? crypto.randomUUID() : await sha256(encode([call.callId, this.#action, principal ?? "", args]));
      const attemptId = hasRandomKey ? undefined : crypto.randomUUID();
      const proposal = {
        action: this.#action, args: encode(args), principal, idempotencyKey, attemptId,
        wantPermit: this.#client.executes, reviewId: call.reviewId,
      };
      const decision = this.#requireAllow(await this.#decide(proposal, args, hasRandomKey, call.signal), hasRandomKey);
      // An ALLOW that first went to another attempt may run only if its permit can still be spent.
      if (decision.attemptId !== attemptId && !(this.#client.executes && decision.permit)) {
        throw new MayHaveRun(this.#action, decision);
      }
      return { decision, args, hasRandomKey };
    } catch (error) {
      throw this.#refusal(error);
    }
  }

  async #decide(proposal: Proposal, args: Args, hasRandomKey: boolean, signal?: AbortSignal): Promise<Decision> {
    const validate = async (reviewId?: string) => {
      try {
        await this.#options.refresh?.(snapshot(args), { signal });
      } catch (cause) {
        throw new Error(`the facts could not be refreshed: ${messageOf(cause)}`, { cause });
      }
      return this.#client.validate({ ...proposal, reviewId }, signal);
    };
    let decision = await this.#validateAndConfirm(validate, proposal.reviewId, signal);
    const deadline = performance.now() + (this.#options.waitMs ?? 0);
    // A key that was used before gets its first REVIEW again, though the case may have been answered since.
    let mustCheck = !hasRandomKey;
    while (decision.verdict === "REVIEW" && decision.reviewId && (mustCheck || performance.now() < deadline)) {
      mustCheck = false;
      const { status } = await this.#client.getReview(decision.reviewId, { waitMs: Math.max(deadline - performance.now(), 0), signal });
      if (status === "OPEN" || status === "NEEDS_FACTS") {
        break;
      }
      decision = await this.#validateAndConfirm(validate, decision.reviewId, signal);
    }
    return decision;
  }

  /** Asks for a verdict, and again after each yes. A confirmed REVIEW keeps only its reasons for reviewers. */
  async #validateAndConfirm(validate: (reviewId?: string) => Promise<Decision>, reviewId?: string, signal?: AbortSignal): Promise<Decision> {
    const { askCustomer } = this.#options;
    let decision = await validate(reviewId);
    if (!askCustomer) {
      const isEarlierCase = needsConfirmation(decision) && (decision.repeated || decision.reviewId === reviewId);
      return isEarlierCase && (await isConfirmed(this.#client, decision, signal)) ? forReviewers(decision) : decision;
    }
    for (let round = 0; needsConfirmation(decision); round++) {
      if (round === maxConfirmations) {
        throw new Error("what the customer must confirm keeps changing");
      }
      const ask = (confirmation: Confirmation) => askCustomer(confirmation, { signal });
      const { status, answered } = await confirm(this.#client, { action: this.#action, review: decision, ask, signal });
      if (status === "OPEN" && answered) {
        return forReviewers(decision);
      }
      decision = await validate(decision.reviewId);
    }
    return decision;
  }

  /** Runs the tool on an ALLOW that is still good, or throws a Refusal. */
  async run(
    { decision, args, hasRandomKey }: Allowed<Args>,
    tool: (args: Args, decisionId: string) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const { decisionId } = decision;
    let canRelease = hasRandomKey; // true once no other attempt can have run it
    let handled: [Obligation, Handler<Args>][];
    try {
      if (canRelease) { // with a reused key, redeem first: only that shows that no other attempt ran it
        this.#findHandlers(decision);
        throwIfTooLate(decision);
      }
      const redeemed = await this.#redeem({ decision, args, hasRandomKey }, signal);
      canRelease = true;
      this.#findHandlers(decision);
      handled = this.#findHandlers(redeemed);
      for (const [{ name, value }, handler] of handled) {
        try {
          await handler.before?.(value, snapshot(args));
        } catch (cause) {
          throw new Error(`the obligation ${name} could not be met: ${messageOf(cause)}`, { cause });
        }
      }
      signal?.throwIfAborted();
      throwIfTooLate(decision);
    } catch (error) {
      if (error instanceof Refusal) { // a refused redemption is the server's to release
        throw error;
      } else if (canRelease) {
        await this.#report({ decisionId, status: "FAILED" });
      } else if (decision.repeated && this.#client.executes) {
        throw new MayHaveRun(this.#action, decision);
      }
      throw this.#refusal(error, decision);
    }

    let result: Result;
    try {
      result = await tool(args, decisionId);
    } catch (error) {
      if (error instanceof NoEffect && !reported.has(error)) {
        reported.add(error);
        await this.#report({ decisionId, status: "FAILED" });
      }
      throw error;
    }
    const outcomeDetails = await this.#outcomeDetails(decision, result);
    try {
      return await this.#meetObligations(handled, result);
    } finally {
      await this.#report({ ...outcomeDetails, decisionId, status: "SUCCEEDED" });
    }
  }

  #requireAllow(decision: Decision, hasRandomKey: boolean): Decision {
    if (!hasRandomKey && decision.reasons.some((reason) => reason.code === "PERMIT_REFUSED")) { // an earlier attempt may have spent it
      throw new MayHaveRun(this.#action, decision);
    } else if (decision.verdict !== "ALLOW") {
      throw new Refusal(this.#action, decision);
    } else if (decision.dryRun) {
      throw new Error("the answer is that of a dry run");
    }
    return decision;
  }

  #refusal(error: unknown, decision?: Decision): Refusal {
    return error instanceof Refusal ? error : new Refusal(this.#action, decision, error);
  }

  async #redeem({ decision, args, hasRandomKey }: Allowed<Args>, signal?: AbortSignal): Promise<Decision> {
    if (!this.#client.executes && decision.redeemRequired) {
      throw new Error("its permit must be redeemed; set PRECEPT_EXECUTOR_TOKEN");
    } else if (!this.#client.executes) {
      return decision;
    } else if (decision.permit === undefined) {
      throw new Error("the ALLOW came with no permit");
    }
    const redemption = { permit: decision.permit, action: this.#action, args: encode(args) };
    const redeemed = this.#requireAllow(await this.#client.redeem(redemption, signal), hasRandomKey);
    if (redeemed.permitDecisionId !== decision.decisionId) {
      throw malformedAnswer("it redeems another permit");
    }
    return redeemed;
  }

  /** Pairs each obligation with its handler. It throws if one has none. */
  #findHandlers({ obligations }: Decision): [Obligation, Handler<Args>][] {
    const handlers = this.#options.obligations ?? {};
    return obligations.map((obligation) => {
      const handler = Object.hasOwn(handlers, obligation.name) ? handlers[obligation.name] : undefined;
      if (!handler?.before && !handler?.after) {
        throw new Error(`the obligation ${obligation.name} has no handler`);
      }
      return [obligation, handler];
    });
  }

  async #meetObligations(handled: [Obligation, Handler<Args>][], result: Result): Promise<Result> {
    for (const [{ name, value }, handler] of handled) {
      try {
        result = handler.after ? ((await handler.after(value, result)) as Result) : result;
      } catch (error) {
        throw new Withheld(this.#action, name, error);
      }
    }
    return result;
  }

  async #outcomeDetails({ recordPath }: Decision, result: Result): Promise<Pick<Outcome, "resultDigest" | "cost" | "record">> {
    if (!this.#client.executes) {
      return {};
    }
    const resultDigest = await digestOf(result);
    const given = this.#warnIfThrows(() => this.#options.outcome?.(result));
    const record = this.#warnIfThrows(() => {
      if (!given?.record) {
        return recordPath && recordIn(result, recordPath);
      } else if (!isId(textOf(given.record))) { // code without types may give a number
        throw new TypeError("its record is not an id, and is left out");
      }
      return textOf(given.record);
    });
    return { resultDigest, cost: given?.cost, record };
  }

  #warnIfThrows<T>(get: () => T): T | undefined {
    try {
      return get();
    } catch (error) {
      this.#warn(error);
      return undefined;
    }
  }

  // It takes no signal, since the outcome must be reported even if the caller has gone.
  async #report(outcome: Outcome): Promise<void> {
    if (!this.#client.executes) {
      return;
    }
    try {
      await this.#client.reportOutcome(outcome);
    } catch (error) {
      this.#warn(error);
      if (error instanceof PreceptError && error.code === "INVALID_ARGUMENT" && outcome.cost !== undefined) {
        await this.#report({ ...outcome, cost: undefined });
      }
    }
  }

  #warn(error: unknown): void {
    try {
      (this.#options.onReportError ?? ((e) => console.warn(`precept: reporting the outcome of ${this.#action}: ${messageOf(e)}`)))(error);
    } catch {
      // Nothing may hide the tool's result.
    }
  }
}

function throwIfTooLate({ startBy }: Decision): void {
  if (startBy !== undefined && Date.now() > startBy.getTime()) {
    throw new Error("its ALLOW ran out before it could start; call it again");
  }
}

/** The digest of text or bytes as they are, and of other plain data as JSON. Anything else has none. */
async function digestOf(result: unknown): Promise<string | undefined> {
  try {
    return `sha256:${await sha256(typeof result === "string" || result instanceof Uint8Array ? result : encode(result ?? null))}`;
  } catch {
    return undefined;
  }
}
