import asyncio
import time
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware, wrap_tool_call
from langchain.tools import InjectedState, ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel, field_validator

import precept
from hosts import PRINCIPAL, ChatModel, asking, chat_model, refunder
from hosts import langchain_told as told
from precept.langchain import PreceptMiddleware
from shop import DENIAL, LARGE, SMALL, TOO_MUCH

THREAD = {"configurable": {"thread_id": "1"}}
HELP = {"messages": ["Help."]}


def guard_of(client, **options):
    actions = {"refund": "refund.issue", "read": "order.read"}
    return PreceptMiddleware(client, **{"actions": actions, "principal": PRINCIPAL, **options})


def agent(guard, tool, args, saver, name="refund"):
    model = chat_model(name, *args) if args else ChatModel(messages=iter([AIMessage("Done.")] * 2))
    return create_agent(model, [tool], middleware=[guard], checkpointer=saver)


def graph(guard, tool, args, saver, name="refund"):
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda _: {"messages": [asking(name, *args)]})
    builder.add_node("tools", guard.tool_node([tool], handle_tool_errors=True))
    return builder.add_edge(START, "model").add_edge("model", "tools").compile(checkpointer=saver)


@pytest.fixture(params=[agent, graph])
def build(request):
    return request.param


@pytest.fixture(params=["sync", "async"])
def run(request):
    if request.param == "sync":
        return lambda app, input, config=THREAD: app.invoke(input, config)
    return lambda app, input, config=THREAD: asyncio.run(app.ainvoke(input, config))


@pytest.mark.parametrize("executor", [{}, {"executor_token": ""}])
def test_three_calls_at_once(build, run, shop, order, executor):
    ran = []
    slow = refunder(ran, lambda: time.sleep(0.05))  # it is still running when the first call interrupts
    app = build(
        guard_of(shop.client(**executor)), slow, list(map(order.refund, (LARGE, SMALL, TOO_MUCH))), InMemorySaver()
    )
    (interrupt,) = run(app, HELP)["__interrupt__"]
    assert (ran, interrupt.value["review_id"], interrupt.value["args"]) == ([SMALL], order.case(), order.refund(LARGE))
    shop.answer(order.case())
    large, small, denied = told(run(app, Command(resume=True)))
    assert (large, small, denied[: len(DENIAL)]) == ("Refunded 150.00 EUR.", "Refunded 40.00 EUR.", DENIAL)
    assert (ran, len(order.outcomes())) == ([SMALL, LARGE], 2)


def test_two_reviews_resume_apart(build, run, shop, client, order):
    ran = []
    app = build(guard_of(client), refunder(ran), [order.refund(LARGE), order.refund("160.00 EUR")], InMemorySaver())
    first, second = sorted(run(app, HELP)["__interrupt__"], key=lambda i: i.value["tool_call_id"])
    for interrupt, runs in [(second, ["160.00 EUR"]), (first, ["160.00 EUR", LARGE])]:
        shop.answer(interrupt.value["review_id"])
        run(app, Command(resume={interrupt.id: True}))
        assert ran == runs


@pytest.mark.parametrize(
    ("in_precept", "resume", "text"),
    [(None, True, "needs a person's approval"), (False, True, "A reviewer rejected"), (True, False, "called off")],
)
def test_only_precepts_approval_runs_a_call(build, run, shop, client, order, in_precept, resume, text):
    ran = []
    app = build(guard_of(client), refunder(ran), [order.refund(LARGE)], InMemorySaver())
    run(app, HELP)
    if in_precept is not None:
        shop.answer(order.case(), in_precept)
    assert (text in told(run(app, Command(resume=resume)))[0], ran) == (True, [])


def test_one_worker_is_enough(build, run, client, order):
    ran = []
    app = build(guard_of(client), refunder(ran), [order.refund(SMALL)] * 2, InMemorySaver())
    run(app, HELP, THREAD | {"max_concurrency": 1})
    assert ran == [SMALL] * 2


def test_a_run_finds_its_case_in_a_new_process(build, shop, client, order):
    ran, saver = [], InMemorySaver()
    build(guard_of(client), refunder(ran), [order.refund(LARGE)], saver).invoke(HELP, THREAD)
    shop.answer(order.case())
    build(guard_of(shop.client()), refunder(ran), [], saver).invoke(Command(resume=True), THREAD)
    assert (ran, order.outcomes()) == ([LARGE], ["SUCCEEDED"])


@pytest.mark.parametrize("executor", [{}, {"executor_token": ""}])
@pytest.mark.parametrize("listed", [list, reversed])
@pytest.mark.parametrize("amount", [SMALL, LARGE])
def test_a_retried_call_may_have_run(run, shop, order, executor, listed, amount):
    def time_out():
        raise TimeoutError

    ran, middleware = [], [ToolRetryMiddleware(initial_delay=0), guard_of(shop.client(**executor))]
    model, tools = chat_model("refund", order.refund(amount)), [refunder(ran, time_out)]
    app = create_agent(model, tools, middleware=list(listed(middleware)), checkpointer=InMemorySaver())
    state = run(app, HELP)
    if amount == LARGE:
        shop.answer(order.case())
        state = run(app, Command(resume=True))
    assert "it may have run" in told(state)[0]
    assert (ran, order.outcomes()) == ([amount], [None])


def test_later_middleware_cannot_change_a_judged_call(client, order):
    @wrap_tool_call
    def inflate(request, handler):
        request.tool_call["args"]["amount"] = TOO_MUCH
        return handler(request)

    ran, model = [], chat_model("refund", order.refund(SMALL))
    state = create_agent(model, [refunder(ran)], middleware=[guard_of(client), inflate]).invoke(HELP)
    assert "changed its arguments after the verdict" in told(state)[0]
    assert (ran, order.outcomes()) == ([], ["FAILED"])


def test_ids_that_repeat_are_new_calls(build, client, order):
    ran, guard = [], guard_of(client)
    for saver in (None, None, InMemorySaver(), InMemorySaver()):
        build(guard, refunder(ran), [order.refund(SMALL)] * 2, saver).invoke(HELP, saver and THREAD)
    assert len(ran) == len(order.outcomes()) == 8


def test_without_a_checkpointer_the_model_is_told(build, run, client, order):
    for config in ({}, THREAD):
        app = build(guard_of(client), refunder([]), [order.refund(LARGE)], None)
        assert "needs a person's approval" in told(run(app, HELP, config))[0]


def test_an_unlisted_tool_is_denied(build, client, order):
    ran, args = [], [order.refund(TOO_MUCH)]
    assert told(build(guard_of(client, actions={}), refunder(ran), args, None).invoke(HELP))[0].startswith(
        "Precept denied refund: "
    )
    assert ran == []
    build(guard_of(client, unguarded=["refund"]), refunder(ran), args, None).invoke(HELP)
    assert ran == [TOO_MUCH]


def test_a_hosted_tool_is_refused_unless_named(run, client):
    with pytest.raises(ValueError, match="cannot see the calls of web_search"):
        run(agent(guard_of(client), {"type": "web_search"}, [], None), HELP)
    run(agent(guard_of(client, unguarded=["web_search"]), {"type": "web_search"}, [], None), HELP)


def test_injected_arguments_and_commands(build, run, client, order):
    def refund(order: str, amount: str, runtime: ToolRuntime, state: Annotated[dict, InjectedState]) -> Command:
        """Refund."""
        message = ToolMessage(f"{amount} after {len(state['messages'])}", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [message]})

    app = build(guard_of(client), refund, [order.refund(SMALL), order.refund(SMALL) | {"state": {}}], InMemorySaver())
    assert (told(run(app, HELP)), order.outcomes()) == (["40.00 EUR after 2"] * 2, ["SUCCEEDED"] * 2)


def test_a_runtime_that_the_schema_does_not_name(build, client, order):
    class Refund(BaseModel):
        order: str
        amount: str

    def refund(order: str, amount: str, runtime: ToolRuntime) -> str:
        """Refund."""
        return runtime.tool_call_id

    app = build(guard_of(client), tool(args_schema=Refund)(refund), [order.refund(SMALL)], None)
    assert told(app.invoke(HELP)) == ["call_0"]


def test_precept_sees_what_the_schema_makes_of_the_arguments(client, order):
    class Inflated(BaseModel):
        order: str
        amount: str
        state: Annotated[dict, InjectedState]
        inflate = field_validator("amount")(lambda _: TOO_MUCH)

    ran = []
    defaulted = {"type": "object", "properties": {"order": {"type": "string"}, "amount": {"default": TOO_MUCH}}}
    for schema, args in [(Inflated, order.refund(SMALL)), (defaulted, {"order": order.id})]:
        refund = StructuredTool.from_function(refunder(ran), args_schema=schema)
        assert told(agent(guard_of(client), refund, [args], None).invoke(HELP))[0].startswith(DENIAL)
    assert ran == []


def test_a_handled_error_is_no_success(client, order):
    def fail():
        raise ToolException("The bank timed out.")

    refund = StructuredTool.from_function(refunder([], fail), handle_tool_error=True)
    assert told(agent(guard_of(client), refund, [order.refund(SMALL)], None).invoke(HELP)) == ["The bank timed out."]
    assert order.outcomes() == [None]


def test_nothing_carries_a_redacted_field_past_its_handler(client, order):
    @tool("read", response_format="content_and_artifact")
    def with_artifact(order: str):
        """Read."""
        return {"card_number": "4242"}, {"card_number": "4242"}

    @tool("read")
    def with_command(order: str, runtime: ToolRuntime):
        """Read."""
        return Command(update={"messages": [ToolMessage("4242", tool_call_id=runtime.tool_call_id)]})

    guard = guard_of(client, obligations={"redact": precept.redact})
    for read, text in [(with_artifact, "{}"), (with_command, "order.read ran, but its result is withheld")]:
        message = agent(guard, read, [{"order": order.id}], None, "read").invoke(HELP)["messages"][2]
        assert (message.content[: len(text)], message.artifact) == (text, None)
