// The adapter for the Vercel AI SDK. It asks in `toolApproval` and redeems in `execute`, which is safe without it too.

import type { InferToolInput, InferToolOutput, ModelMessage, ToolApprovalStatus, ToolSet } from "ai";
import type { Precept } from "./client.ts";
import { Refusal } from "./errors.ts";
import { type Allowed, Guard, type GuardOptions } from "./guard.ts";
import { latestReview, resumingApprovalId } from "./history.ts";
import { newOptionsTool, type OptionsTool, optionsToolName } from "./options-tool.ts";

export { reviewIn } from "./errors.ts";

export interface ToolOptions<Input = unknown, Output = unknown> extends GuardOptions<Input, Output> {
  /** The action's name in the schema. The default is the tool's. */
  action?: string;
  /** Asks the user first, and Precept after. The default is the tool's own `needsApproval`. It is no yes to a rule's confirmation. */
  confirm?: boolean | ((input: Input) => boolean | PromiseLike<boolean>);
}

/** The guard's options hold for each tool that does not give its own. */
export interface ToolsOptions<Tools extends ToolSet, WithOptions extends boolean = boolean> extends GuardOptions {
  /** By tool: its action's name, or its options. */
  actions?: { [Name in keyof Tools]?: string | ToolOptions<InferToolInput<Tools[Name]>, InferToolOutput<Tools[Name]>> };
  /** The tools that run without Precept. One that it cannot see must be listed. */
  unguarded?: (keyof Tools & string)[];
  /** Adds the tool `precept_options`, which tells the model what is open. */
  optionsTool?: WithOptions;
}

type Offered<Tools, WithOptions> = WithOptions extends true ? Tools & { [optionsToolName]: OptionsTool } : Tools;

type Approval = (input: unknown, call: { toolCallId: string; messages: ModelMessage[]; toolContext: unknown }) => Promise<ToolApprovalStatus>;
type NeedsApproval = (input: unknown, call: { toolCallId: string; messages: ModelMessage[]; context: unknown }) => PromiseLike<boolean>;
type Execute = (input: object, call: { toolCallId: string; messages: ModelMessage[]; abortSignal?: AbortSignal; decisionId?: string }) => unknown;

/** Returns `tools` and `toolApproval`, to spread into generateText, streamText or a ToolLoopAgent. */
export function guardTools<Tools extends ToolSet, WithOptions extends boolean = false>(
  precept: Precept,
  tools: Tools,
  { actions = {}, unguarded = [], optionsTool, ...shared }: ToolsOptions<Tools, WithOptions> = {},
): { tools: Offered<Tools, WithOptions>; toolApproval: { [Name in keyof Tools]?: Approval } } {
  for (const name of [...Object.keys(actions), ...unguarded]) {
    if (!Object.hasOwn(tools, name)) {
      throw new TypeError(`there is no tool ${name}; in actions and unguarded, name only ${Object.keys(tools).join(", ")}`);
    }
  }
  if (optionsTool && Object.hasOwn(tools, optionsToolName)) {
    throw new TypeError(`there is a tool ${optionsToolName} already; rename it, or leave out optionsTool`);
  }
  const guarded = Object.entries(tools).filter(([name]) => !unguarded.includes(name)).map(([name, tool]) => {
    const own = (Object.hasOwn(actions, name) ? actions[name] : undefined) as string | ToolOptions | undefined;
    const options: ToolOptions = { ...shared, ...(typeof own === "string" ? { action: own } : own) };
    return { name, action: options.action ?? name, principal: options.principal, ...guardTool(precept, name, tool, options) };
  });
  const added = optionsTool ? { [optionsToolName]: newOptionsTool(precept, guarded, shared.principal) } : {};
  return {
    tools: { ...tools, ...Object.fromEntries(guarded.map((g) => [g.name, g.tool])), ...added } as Offered<Tools, WithOptions>,
    toolApproval: Object.fromEntries(guarded.map((g) => [g.name, g.approval])) as { [Name in keyof Tools]?: Approval },
  };
}

/** Returns the id of the ALLOW under which a guarded tool runs, given the second argument of its `execute`. */
export function decisionIdIn(options: { toolCallId: string; decisionId?: string }): string | undefined {
  return options.decisionId;
}

function guardTool(precept: Precept, toolName: string, tool: ToolSet[string], options: ToolOptions) {
  const run = tool.execute?.bind(tool) as Execute | undefined;
  if (run === undefined || tool.isProviderExecuted) {
    throw new TypeError(`the tool ${toolName} does not run in this process, so Precept cannot see it; give it an execute, or list it in unguarded`);
  }
  const guard = new Guard<object, unknown>(precept, options.action ?? toolName, options);
  const allowed = new WeakMap<object, Allowed<object>>(); // by the input, which the SDK hands from one step to the other

  // Some models give each call the same id, so only a resumed call, with the SDK's own id, has a key that can come again.
  const ask = (input: object, { toolCallId, messages, abortSignal }: Parameters<Execute>[1]) => {
    const approvalId = resumingApprovalId(messages, toolCallId);
    const reviewId = latestReview(messages, { toolCallId, toolName, input });
    return guard.ask(input, { callId: approvalId && `${toolCallId} ${approvalId}`, reviewId, signal: abortSignal });
  };

  const needsApproval: NeedsApproval = async (input, call) => {
    if (options.confirm !== undefined) {
      return typeof options.confirm === "function" ? options.confirm(input) : options.confirm;
    }
    const own = tool.needsApproval as NeedsApproval | boolean | undefined;
    return typeof own === "function" ? own(input, call) : own ?? false;
  };

  const approval: Approval = async (input, call) => {
    const resumed = resumingApprovalId(call.messages, call.toolCallId) !== undefined;
    const { toolCallId, messages, toolContext: context } = call;
    if (!resumed && (await needsApproval(input, { toolCallId, messages, context }))) { // the SDK skips it once there is a toolApproval
      return "user-approval";
    }
    try {
      allowed.set(input as object, await ask(input as object, call));
      return "not-applicable";
    } catch (error) {
      if (!(error instanceof Refusal)) {
        throw error;
      }
      // On a resumed call, the SDK takes "user-approval" for a yes.
      return { type: error.verdict === "REVIEW" && !resumed ? "user-approval" : "denied", reason: error.message };
    }
  };

  const execute: Execute = async (input, call) => {
    const earlier = allowed.get(input);
    allowed.delete(input);
    return guard.run(earlier ?? (await ask(input, call)), (exact, decisionId) => lastValue(run(exact, { ...call, decisionId })), call.abortSignal);
  };
  return { tool: { ...tool, needsApproval, execute }, approval }; // code mode knows no toolApproval, and asks the tool
}

/** A streaming tool gives only its last value, since the others would pass by the obligations. */
async function lastValue(output: unknown): Promise<unknown> {
  if (typeof output !== "object" || output === null || !(Symbol.asyncIterator in output)) {
    return output;
  }
  let last: unknown;
  for await (const value of output as AsyncIterable<unknown>) {
    last = value;
  }
  return last;
}
