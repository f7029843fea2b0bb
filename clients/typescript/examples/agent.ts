// An agent that makes three refunds: one is allowed, one is denied, and one waits for a person.
// docs/agents/typescript.md says how to run it.

import { Precept } from "@precept-graph/client";
import { guardTools, reviewIn } from "@precept-graph/client/ai";
import { type ModelMessage, tool, ToolLoopAgent } from "ai";
import { z } from "zod";
import { model } from "./model.ts";
import { issueRefund } from "./shop.ts";

const precept = new Precept();
const refund = tool({ inputSchema: z.object({ order: z.string(), amount: z.string() }), execute: issueRefund });
const agent = new ToolLoopAgent({ model, ...guardTools(precept, { refund }, { actions: { refund: "refund.issue" } }) });

const messages: ModelMessage[] = [{ role: "user", content: "Refund these three orders." }];
const paused = await agent.generate({ messages });
messages.push(...paused.responseMessages);

for (const denial of paused.content.filter((part) => part.type === "tool-approval-response")) {
  console.log(denial.reason);
}

const approvalIds = [];
for (const part of paused.content) {
  if (part.type === "tool-approval-request" && !part.isAutomatic) {
    const reviewId = reviewIn(part.reason);
    console.log(part.reason);
    if (reviewId) {
      console.log(`waiting for: precept review approve ${reviewId}`);
      console.log((await precept.getReview(reviewId, { waitMs: 600_000 })).status);
    }
    approvalIds.push(part.approvalId);
  }
}

// This only resumes the calls. Precept is asked again, and its answer decides.
if (approvalIds.length > 0) {
  messages.push({ role: "tool", content: approvalIds.map((approvalId) => ({ type: "tool-approval-response", approvalId, approved: true })) });
  await agent.generate({ messages });
}
