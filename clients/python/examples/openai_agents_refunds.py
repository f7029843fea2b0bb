"""An OpenAI Agents SDK agent asks for three refunds: one is allowed, one denied, and one waits for a person.

Serve the pack in examples/shop and set the tokens, as docs/agents/python.md shows.
The model is scripted, and needs no key.
"""

import uuid

from agents import Agent, RunConfig, Runner, ToolCallOutputItem, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

import precept
from precept.openai_agents import PreceptGuard


@function_tool
def refund(order: str, amount: str) -> str:
    """Refund an amount, such as "40.00 EUR", of an order."""
    print(f"ran: refund of {amount}")
    return f"Refunded {amount} of order {order}."


script = [
    [function_call("refund", {"order": "1001", "amount": amount}, call_id=uuid.uuid4().hex)]
    for amount in ("40.00 EUR", "9000.00 EUR", "150.00 EUR")
]
model = ScriptedModel([*script, [assistant_message("Done.")]])
config = RunConfig(tracing_disabled=True)

guard = PreceptGuard(precept.Client(), actions={"refund": "refund.issue"}, principal="Customer/7")
agent = guard.protect(Agent(name="Support", model=model, tools=[refund]))

result = Runner.run_sync(agent, "Please refund my order.", run_config=config)
while result.interruptions:
    state = result.to_state()
    for interruption in result.interruptions:
        print(f"paused: {guard.review(interruption)}")
        input("Answer it with `precept review approve ID` or `reject ID`, then press Enter.\n")
        state.approve(interruption)  # this only lets the guard ask Precept again
    result = Runner.run_sync(agent, state, run_config=config)

for item in result.new_items:
    if isinstance(item, ToolCallOutputItem):
        print(f"the model was told: {item.output}")
