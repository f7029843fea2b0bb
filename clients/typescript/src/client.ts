// The calls that an agent's host makes. The order in which to make them is left to guard.ts.

import * as answers from "./answers.ts";
import { PreceptError } from "./errors.ts";
import { type CallOptions, Guard, type GuardOptions } from "./guard.ts";
import { encode } from "./json.ts";
import type { Confirmation, Decision, Forecast, Load, OptionsPage, OptionsQuery, Outcome } from "./messages.ts";
import type { Proposal, Redemption, Review, Step, TaskCredential, TaskRequest } from "./messages.ts";
import { milliseconds, resolve, type Settings } from "./settings.ts";
import { sleep, Transport } from "./transport.ts";

const maxLongPollMs = 30_000;

/** A client of one server. Each method throws a PreceptError where it gets no answer. */
export class Precept {
  readonly #settings: Settings;
  readonly #transport: Transport;
  readonly #token: string | undefined;
  readonly #executorToken: string | undefined;
  readonly #confirmerToken: string | undefined;

  constructor(settings: Settings = {}) {
    const resolved = resolve(settings);
    this.#settings = { ...settings };
    this.#transport = new Transport(resolved);
    this.#token = resolved.token;
    this.#executorToken = resolved.executorToken;
    this.#confirmerToken = resolved.confirmerToken ?? resolved.executorToken;
  }

  /** Whether it has an executor's token, and so can redeem and report. */
  get executes(): boolean {
    return this.#executorToken !== undefined;
  }

  /** Returns a client with the same settings and another token, such as a task credential. */
  withToken(token: string): Precept {
    return new Precept({ ...this.#settings, token });
  }

  /** Returns a function that runs the tool only if Precept allows it, and otherwise throws a Refusal. */
  guard<Args extends object, Result>(
    action: string,
    tool: (args: Args, call: { signal?: AbortSignal; decisionId: string }) => Result,
    options: GuardOptions<Args, Awaited<Result>> = {},
  ): (args: Args, call?: CallOptions) => Promise<Awaited<Result>> {
    const guard = new Guard(this, action, options);
    return async (args, call = {}): Promise<Awaited<Result>> => {
      const { signal } = call;
      return await guard.run(await guard.ask(args, call), (exact, decisionId) => Promise.resolve(tool(exact, { signal, decisionId })), signal);
    };
  }

  /** Decides one action. A DENY or a REVIEW is an answer, not an error. */
  async validate(proposal: Proposal, signal?: AbortSignal): Promise<Decision> {
    const askedAt = Date.now();
    return answers.readDecision(await this.#call("DecisionService/ValidateAction", requestOf(proposal), signal), askedAt);
  }

  /** Decides up to 1,000 actions in order. Each sees the decisions before it. */
  async validateAll(proposals: Proposal[], signal?: AbortSignal): Promise<(Decision | PreceptError)[]> {
    const requests = proposals.map(requestOf);
    const askedAt = Date.now();
    const answer = await this.#call("DecisionService/ValidateActions", { requests }, signal);
    return answers.readBatch(answer, requests.length, (response) => answers.readDecision(response, askedAt));
  }

  /** Judges up to 100 steps in order, each as if the allowed steps before it were done. It allows nothing. */
  async validatePlan(steps: Step[], signal?: AbortSignal): Promise<(Forecast | PreceptError)[]> {
    const requests = steps.map(({ action, args, principal }) => ({ action, args_json: jsonOf(args), principal, omit_trace: true }));
    return answers.readBatch(await this.#call("DecisionService/ValidatePlan", { requests }, signal), requests.length, answers.readForecast);
  }

  /** Returns a page of what is open for a principal now. It allows nothing. */
  async listOptions({ action, args, principal, pageSize, pageToken }: OptionsQuery = {}, signal?: AbortSignal): Promise<OptionsPage> {
    const request = { principal, action, args_json: args && jsonOf(args), page_size: pageSize, page_token: pageToken };
    return answers.readOptions(await this.#call("DecisionService/ListOptions", request, signal));
  }

  /** Spends a permit, as the executor. Each call is a new attempt to run the action, and only one gets ALLOW. */
  async redeem({ permit, action, args }: Redemption, signal?: AbortSignal): Promise<Decision> {
    const request = { permit, action, args_json: jsonOf(args), idempotency_key: crypto.randomUUID(), omit_trace: true };
    const askedAt = Date.now();
    return answers.readDecision(await this.#callAsExecutor("DecisionService/Redeem", request, signal), askedAt);
  }

  /** Says what became of an ALLOW, as the executor. */
  async reportOutcome({ decisionId, status, resultDigest, cost, record }: Outcome, signal?: AbortSignal): Promise<void> {
    const request = { decision_id: decisionId, status: `OUTCOME_STATUS_${status}`, result_digest: resultDigest, cost, record };
    answers.readOutcome(await this.#callAsExecutor("DecisionService/ReportOutcome", request, signal));
  }

  /** Tells where a case stands. It waits up to `waitMs` while the case is open. */
  async getReview(reviewId: string, { waitMs = 0, signal }: { waitMs?: number; signal?: AbortSignal } = {}): Promise<Review> {
    const deadline = performance.now() + milliseconds(waitMs, "waitMs");
    const remainingMs = () => Math.max(deadline - performance.now(), 0);
    for (;;) {
      const longPollMs = Math.min(remainingMs(), maxLongPollMs);
      const request = { review_id: reviewId, wait: duration(longPollMs) };
      const review = answers.readReview(await this.#call("ReviewService/GetReview", request, signal, longPollMs));
      if (review.status !== "OPEN" || remainingMs() === 0) {
        return review;
      }
      await sleep(Math.min(remainingMs(), 100), signal); // a server that is stopping answers at once
    }
  }

  /** Returns what a case's principal must confirm, as the confirmer. */
  async getConfirmation(reviewId: string, signal?: AbortSignal): Promise<Confirmation> {
    return answers.readConfirmation(await this.#callAsConfirmer("ReviewService/GetReview", { review_id: reviewId }, signal));
  }

  /** Relays the principal's yes or no to the text that they were shown, as the confirmer. */
  async confirmReview({ reviewId, principal, text }: Confirmation, yes: boolean, signal?: AbortSignal): Promise<Confirmation> {
    if (typeof yes !== "boolean" || !text) { // the server would not compare an empty text
      throw new TypeError("pass the confirmation that getConfirmation returned, and true or false");
    }
    const request = { review_id: reviewId, principal, text, decline: !yes };
    return answers.readConfirmation(await this.#callAsConfirmer("ReviewService/ConfirmReview", request, signal));
  }

  /** Makes a short-lived token for one task. Use it through `withToken`. */
  async createTaskCredential({ dryRun, ttlMs, ...rights }: TaskRequest, signal?: AbortSignal): Promise<TaskCredential> {
    const request = { ...rights, dry_run: dryRun, ttl: duration(ttlMs) };
    return answers.readTaskCredential(await this.#call("AccessService/CreateTaskCredential", request, signal));
  }

  /** Loads one payload through a map. The client's token must be an ingester's. Text is sent as it is. */
  async loadEvent(map: string, payload: object | string, { source, signal }: { source?: string; signal?: AbortSignal } = {}): Promise<Load> {
    return answers.readLoad(await this.#call("GraphService/LoadEvent", { map, payload_json: jsonOf(payload), source }, signal));
  }

  #call(method: string, request: object, signal?: AbortSignal, longPollMs?: number): Promise<unknown> {
    return this.#transport.call({ method, token: requireToken(this.#token, "PRECEPT_TOKEN"), request, signal, longPollMs });
  }

  #callAsExecutor(method: string, request: object, signal?: AbortSignal): Promise<unknown> {
    return this.#transport.call({ method, token: requireToken(this.#executorToken, "PRECEPT_EXECUTOR_TOKEN"), request, signal });
  }

  #callAsConfirmer(method: string, request: object, signal?: AbortSignal): Promise<unknown> {
    const token = this.#confirmerToken;
    if (token === undefined || token === this.#token) {
      throw new PreceptError("UNAUTHENTICATED", "there is no confirmer's token other than the agent's; set PRECEPT_CONFIRMER_TOKEN");
    }
    return this.#transport.call({ method, token, request, signal });
  }
}

function requireToken(token: string | undefined, variable: string): string {
  if (token === undefined) {
    throw new PreceptError("UNAUTHENTICATED", `there is no token; set ${variable} to one from \`precept grant\``);
  }
  return token;
}

function requestOf(p: Proposal): object {
  return {
    action: p.action,
    args_json: jsonOf(p.args),
    principal: p.principal,
    idempotency_key: p.idempotencyKey || crypto.randomUUID(),
    attempt_id: p.attemptId,
    review_id: p.reviewId,
    want_permit: p.wantPermit,
    permit_ttl: duration(p.permitTtlMs),
    dry_run: p.dryRun,
    at: p.at?.toISOString(),
    omit_trace: true,
  };
}

function jsonOf(value: object | string): string {
  return typeof value === "string" ? value : encode(value);
}

function duration(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : `${(ms / 1000).toFixed(3)}s`;
}
