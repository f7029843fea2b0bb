"""A LangChain agent asks for three refunds: one is allowed, one denied, and one waits for a person.

Serve the pack in examples/shop and set the tokens, as docs/agents/python.md shows.
The model is scripted, and needs no key.
"""

from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import precept
from precept.langchain import PreceptMiddleware


@tool
def refund(order: str, amount: str) -> str:
    """Refund an amount, such as "40.00 EUR", of an order."""
    print(f"ran: refund of {amount}")
    return f"Refunded {amount} of order {order}."


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self


script = [
    AIMessage("", tool_calls=[{"name": "refund", "args": {"order": "1001", "amount": amount}, "id": f"call_{i}"}])
    for i, amount in enumerate(("40.00 EUR", "9000.00 EUR", "150.00 EUR"))
]
model = ScriptedModel(messages=iter([*script, AIMessage("Done.")]))
config: RunnableConfig = {"configurable": {"thread_id": "1"}}

guard = PreceptMiddleware(precept.Client(), actions={"refund": "refund.issue"}, principal="Customer/7")
agent = create_agent(model, [refund], middleware=[guard], checkpointer=InMemorySaver())

result = agent.invoke({"messages": [HumanMessage("Please refund my order.")]}, config)
while "__interrupt__" in result:
    print(f"paused: {result['__interrupt__'][0].value['message']}")
    input("Answer it with `precept review approve ID` or `reject ID`, then press Enter.\n")
    result = agent.invoke(Command(resume=True), config)  # it asks Precept again

for message in result["messages"]:
    if isinstance(message, ToolMessage):
        print(f"the model was told: {message.content}")
