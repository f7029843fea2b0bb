// The client, and the guard that puts it in front of a tool. The adapter for the AI SDK is in ./ai.

export { Precept } from "./client.ts";
export type { Outcome, Proposal, Redemption, TaskRequest } from "./messages.ts";
export type { Decision, Load, Obligation, Reason, Review, ReviewStatus, TaskCredential, Verdict } from "./messages.ts";
export type { Confirmation, Forecast, Option, OptionsPage, OptionsQuery, Outlook, Range, Step } from "./messages.ts";
export { Declined, MayHaveRun, NoEffect, PreceptError, Refusal, Withheld } from "./errors.ts";
export type { CallOptions, GuardOptions } from "./guard.ts";
export { redact } from "./obligations.ts";
export type { Handler } from "./obligations.ts";
export type { Settings } from "./settings.ts";
