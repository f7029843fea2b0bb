"""Each way to run a guarded tool, behind one signature: host(client, tool, args, action, **options) -> its answer."""

import asyncio
import functools
import uuid

from agents import Agent, RunConfig, Runner, ToolCallOutputItem, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage

import precept
from precept.langchain import PreceptMiddleware
from precept.openai_agents import PreceptGuard

PRINCIPAL = "Customer/7"


def refunder(ran, effect=lambda: None):
    """Return a tool that notes each amount that it is run with."""

    def refund(order: str, amount: str, note: str | None = None) -> str:
        """Refund an amount of an order."""
        ran.append(amount)
        effect()
        return f"Refunded {amount}."

    return refund


def openai_model(name, *args, call_id=None):
    calls = [function_call(name, a, call_id=call_id or uuid.uuid4().hex) for a in args]
    return ScriptedModel([*([calls] if calls else []), [assistant_message("Done.")]])


def openai_run(agent, input="Help.", **options):
    return asyncio.run(Runner.run(agent, input, run_config=RunConfig(tracing_disabled=True), **options))


def openai_told(result):
    return [item.output for item in result.new_items if isinstance(item, ToolCallOutputItem)]


class ChatModel(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def asking(name, *args):
    return AIMessage("", tool_calls=[{"name": name, "args": a, "id": f"call_{i}"} for i, a in enumerate(args)])


def chat_model(name, *args):
    return ChatModel(messages=iter([asking(name, *args), AIMessage("Done.")]))


def langchain_told(state):
    return [message.content for message in state["messages"] if isinstance(message, ToolMessage)]


def _text(function):
    try:
        return function()
    except (precept.Refusal, precept.Withheld, precept.NoEffect) as error:
        return str(error)


def blocking(client, tool, args, action, **options):
    return _text(lambda: client.guard(action, **options)(tool)(**args))


def awaiting(client, tool, args, action, **options):
    @functools.wraps(tool)
    async def later(**args):
        await asyncio.sleep(0)
        return tool(**args)

    return _text(lambda: asyncio.run(client.guard(action, **options)(later)(**args)))


def openai(client, tool, args, action, **options):
    guard = PreceptGuard(client, actions={tool.__name__: action}, pause=False, **options)
    tools = [function_tool(tool, failure_error_function=None)]
    (told,) = openai_told(
        openai_run(guard.protect(Agent("Support", model=openai_model(tool.__name__, args), tools=tools)))
    )
    return told


def langchain(client, tool, args, action, run=lambda agent, input: agent.invoke(input), **options):
    guard = PreceptMiddleware(client, actions={tool.__name__: action}, **options)
    (told,) = langchain_told(
        run(create_agent(chat_model(tool.__name__, args), [tool], middleware=[guard]), {"messages": ["Help."]})
    )
    return told


def langchain_async(*args, **options):
    return langchain(*args, run=lambda agent, input: asyncio.run(agent.ainvoke(input)), **options)


HOSTS = {
    host.__name__: functools.partial(host, action="refund.issue", principal=PRINCIPAL)
    for host in (blocking, awaiting, openai, langchain, langchain_async)
}
