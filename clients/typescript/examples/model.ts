// A scripted model, so that the examples need no provider's key.

import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";

type Turn = [toolName: string, input: object][];

const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

/** Makes each turn's tool calls, and then has nothing more to say. Like some real models, it numbers them anew in each turn. */
export function scripted(...turns: Turn[]): MockLanguageModelV4 {
  const next = () => {
    const content = (turns.shift() ?? []).map(([toolName, input], i) => (
      { type: "tool-call" as const, toolCallId: `call_${i}`, toolName, input: JSON.stringify(input) }
    ));
    return { content, finishReason: { unified: content.length > 0 ? "tool-calls" as const : "stop" as const, raw: undefined }, usage };
  };
  return new MockLanguageModelV4({
    doGenerate: async () => ({ ...next(), warnings: [] }),
    doStream: async () => {
      const { content, ...end } = next();
      return { stream: simulateReadableStream({ chunks: [...content, { type: "finish" as const, ...end }] }) };
    },
  });
}

export const model = scripted([
  ["refund", { order: "1001", amount: "40.00 EUR" }],
  ["refund", { order: "1002", amount: "99.00 EUR" }],
  ["refund", { order: "1003", amount: "300.00 EUR" }],
]);
