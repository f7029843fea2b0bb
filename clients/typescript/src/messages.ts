// What is sent to Precept and what comes back, as types. Reading an answer is left to answers.ts.

export const verdicts = ["ALLOW", "DENY", "REVIEW"] as const;
export const reviewStatuses = ["OPEN", "APPROVED", "REJECTED", "EXPIRED", "USED", "NEEDS_FACTS", "RAN"] as const;
export const outlooks = ["OPEN", "NEEDS_REVIEW", "CLOSED", "DEPENDS"] as const;

export type Outlook = (typeof outlooks)[number];
export type Verdict = (typeof verdicts)[number];
export type ReviewStatus = (typeof reviewStatuses)[number];

/** An action that an agent proposes. */
export interface Proposal {
  action: string;
  /** Plain data, or the tool call's own JSON text, which is sent as it is. */
  args: object | string;
  /** Whom the agent acts for, such as `Customer/7`. The default is the credential's. */
  principal?: string;
  /** Makes asking again count once. The default is a random one, which covers the client's own retries. */
  idempotencyKey?: string;
  /** Tells this call from others with the same key. The answer has that of the call which first got it. */
  attemptId?: string;
  /** Offers the approval of an earlier REVIEW of the same request. */
  reviewId?: string;
  wantPermit?: boolean;
  permitTtlMs?: number;
  /** Asks without acting, perhaps `at` another time. */
  dryRun?: boolean;
  at?: Date;
}

/** A permit, with what the executor is about to run. */
export interface Redemption {
  permit: string;
  action: string;
  args: object | string;
}

/** What became of an ALLOW. */
export interface Outcome {
  decisionId: string;
  /** FAILED only where the action surely had no effect. */
  status: "SUCCEEDED" | "FAILED" | "UNDONE";
  resultDigest?: string;
  /** Such as `0.0042 USD`. */
  cost?: string;
  /** The id of what it produced, without a type. To add it to a success that lacks one, report that again with it. */
  record?: string;
}

/** The rights of a task credential, which are among the agent's own. */
export interface TaskRequest {
  task?: string;
  principal?: string;
  actions?: string[];
  effects?: ("read" | "reversible" | "irreversible")[];
  entities?: string[];
  dryRun?: boolean;
  /** It may list its options. */
  options?: boolean;
  ttlMs?: number;
}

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
  /** The `attemptId` of the request that first got this answer. */
  attemptId: string | undefined;
  /** For a redemption, the ALLOW whose permit it was. */
  permitDecisionId: string | undefined;
  /** Where the tool's result has the id to report as the outcome's record, such as `refund.id`. */
  recordPath: string | undefined;
  /** The time, by this machine's clock, after which the action must not start. */
  startBy: Date | undefined;
}

/** One thing that stands against an action. */
export interface Reason {
  /** Such as `RULE_FAILED` or `NOT_GRANTED`. */
  code: string;
  /** As `policy#rule`; empty for a reason that no rule gave. */
  rule: string;
  message: string;
  remedy: string;
  /** The same request may get another answer soon. */
  retryable: boolean;
  floor: boolean;
  /** The group that must approve. */
  approvers: string;
  /** In a REVIEW: nobody can approve it, until what is unknown is known. */
  needsFacts: boolean;
  /** In a REVIEW: the principal must confirm it, and no reviewer can in their place. */
  confirm: boolean;
}

/** Something that whoever acts on an ALLOW must do, such as to redact a field. */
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

/** What a rule with `else: confirm` asks the customer. After a yes, its case is still OPEN if a reviewer must approve too. */
export interface Confirmation extends Review {
  /** Who must be asked, such as `Customer/7`. */
  principal: string;
  /** What to show them. It may hold personal values, so keep it from the model. */
  text: string;
  answered: boolean;
}

/** One action of a plan. */
export type Step = Pick<Proposal, "action" | "args" | "principal">;

/** What a step of a plan would get. It allows nothing. */
export interface Forecast {
  wouldGet: Verdict;
  reasons: Reason[];
  obligations: Obligation[];
}

/** Asks what is open, perhaps of one action with some of its arguments. */
export interface OptionsQuery extends Partial<Step> {
  pageSize?: number;
  /** The `nextPageToken` of the page before. */
  pageToken?: string;
}

/** Some options, in order of action and then of node. */
export interface OptionsPage {
  options: Option[];
  nextPageToken: string | undefined;
}

/** An action on some nodes, with what a request for it would get now. It allows nothing. */
export interface Option {
  action: string;
  args: Record<string, unknown>;
  outlook: Outlook;
  ranges: Range[];
  reasons: Reason[];
  /** The arguments that bear on the verdict in a way that no range tells. */
  dependsOn: string[];
  /** All of it in one line, for a model. */
  text: string;
}

/** Some values of one argument that get one verdict. */
export interface Range {
  arg: string;
  verdict: Verdict;
  /** The greatest of them. They start just above the range before. Undefined where there is no end. */
  upTo: string | undefined;
  /** For an enum, a bool or a text, the values themselves. */
  values: string[];
  reasons: Reason[];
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
