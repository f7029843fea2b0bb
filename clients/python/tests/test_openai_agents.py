import asyncio
import json
import uuid
from typing import Annotated

import pytest
from agents import (
    Agent,
    FunctionTool,
    Handoff,
    RunConfig,
    Runner,
    RunState,
    UserError,
    WebSearchTool,
    function_tool,
    handoff,
)
from agents.mcp import MCPServerStdio
from agents.sandbox import SandboxAgent
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import AfterValidator, BaseModel, Field

from hosts import PRINCIPAL, openai_model, refunder
from hosts import openai_run as run
from hosts import openai_told as told
from precept.openai_agents import PreceptGuard
from shop import DENIAL, LARGE, SMALL, TOO_MUCH, UNDECIDED


def guard_of(client, **options):
    return PreceptGuard(client, **{"actions": {"refund": "refund.issue"}, "principal": PRINCIPAL, **options})


def approved(result):
    state = result.to_state()
    for interruption in result.interruptions:
        state.approve(interruption)
    return state


def support(ran, *args, call_id=None, **options):
    tools = [function_tool(refunder(ran), **options)]
    return Agent("Support", model=openai_model("refund", *args, call_id=call_id), tools=tools)


@pytest.mark.parametrize("executor", [{}, {"executor_token": ""}])
def test_three_calls_at_once(shop, order, executor):
    ran, guard = [], guard_of(shop.client(**executor))
    agent = guard.protect(support(ran, *map(order.refund, (SMALL, TOO_MUCH, LARGE))))
    result = run(agent)
    for _ in range(2):
        (interruption,) = result.interruptions
        assert (ran, guard.review(interruption).review_id) == ([SMALL], order.case())
        result = run(agent, result.to_state())
    shop.answer(order.case())
    result = run(agent, approved(result))
    assert (ran, result.final_output, len(order.outcomes())) == ([SMALL, LARGE], "Done.", 2)
    assert any(text.startswith(DENIAL) for text in told(result))


@pytest.mark.parametrize(
    ("in_precept", "in_sdk", "text"),
    [
        (None, "approve", "needs a person's approval"),
        (False, "approve", "A reviewer rejected"),
        (True, "reject", "not approved"),
        (True, "approve", "Refunded"),
    ],
)
def test_only_precepts_approval_runs_a_call(shop, client, order, in_precept, in_sdk, text):
    ran = []
    agent = guard_of(client).protect(support(ran, order.refund(LARGE)))
    paused = run(agent)
    state = paused.to_state()
    if in_precept is not None:
        shop.answer(order.case(), in_precept)
    getattr(state, in_sdk)(paused.interruptions[0])
    assert text in told(run(agent, state))[0]
    assert ran == [LARGE] * (text == "Refunded")


@pytest.mark.parametrize("executor", [{}, {"executor_token": ""}])
def test_a_run_that_is_resumed_twice_may_have_run(shop, order, executor):
    ran, guard = [], guard_of(shop.client(**executor))
    tools = [function_tool(refunder(ran, lambda: 1 / 0), needs_approval=True)]
    agent = guard.protect(Agent("Support", model=openai_model("refund", order.refund(SMALL)), tools=tools))
    saved = approved(run(agent)).to_string()
    for _ in range(2):
        agent.model = openai_model("refund")
        result = run(agent, asyncio.run(RunState.from_string(agent, saved)))
    assert ("it may have run" in told(result)[-1], ran) == (True, [SMALL])


def test_a_saved_run_finds_its_case_in_a_new_process_and_runs_once(shop, client, order):
    ran = []
    agent = support(ran, order.refund(LARGE))
    agent.model = ScriptedModel([[function_call("refund", order.refund(a), call_id=a)] for a in (SMALL, LARGE)])
    saved = run(guard_of(client).protect(agent)).to_state().to_string()
    shop.answer(order.case())
    for text in ("Refunded", "Precept denied refund.issue: The key's action has been done"):
        agent = guard_of(shop.client()).protect(support(ran))
        state = asyncio.run(RunState.from_string(agent, saved))
        state.approve(state.get_interruptions()[0])
        assert told(run(agent, state))[-1].startswith(text)
    assert ran == [SMALL, LARGE]


def test_after_an_early_resume_the_models_next_try_uses_the_same_case(shop, client, order):
    ran, guard = [], guard_of(client)
    agent = guard.protect(support(ran, order.refund(LARGE)))
    run(agent, approved(run(agent)))
    shop.answer(order.case())
    assert ran == []
    run(guard.protect(support(ran, order.refund(LARGE))))
    assert ran == [LARGE]


@pytest.mark.parametrize(("executor", "runs"), [({}, 2), ({"executor_token": ""}, 3)])
def test_ids_that_repeat_never_run_uncounted(shop, order, executor, runs):
    ran, guard = [], guard_of(shop.client(**executor))
    for prompt in ("One.", "Two.", "Two."):
        run(guard.protect(support(ran, order.refund(SMALL), call_id="call_0")), prompt)
    assert len(ran) == len(order.outcomes()) == runs


def test_a_streamed_run(shop, client, order):
    async def stream(input):
        result = Runner.run_streamed(agent, input, run_config=RunConfig(tracing_disabled=True))
        async for _ in result.stream_events():
            pass
        return result

    ran = []
    agent = guard_of(client).protect(support(ran, order.refund(LARGE)))
    paused = asyncio.run(stream("Help."))
    assert ran == []
    shop.answer(order.case())
    assert told(asyncio.run(stream(approved(paused)))) == ["Refunded 150.00 EUR."]


def test_unlisted_late_and_cloned_tools_are_guarded(client, order):
    ran = []
    agent = guard_of(client, actions={}).protect(Agent("Support", model=openai_model("refund", order.refund(SMALL))))
    agent.tools.append(function_tool(refunder(ran)))
    assert told(run(agent))[0].startswith("Precept denied refund: ")
    assert told(run(agent.clone(model=openai_model("refund", order.refund(SMALL)))))[0].startswith("Precept denied")
    clone = agent.clone(model=openai_model("refund", order.refund(SMALL)), tools=[function_tool(refunder(ran))])
    assert told(run(clone))[0].startswith("Precept denied")
    assert ran == []
    run(guard_of(client, unguarded=["refund"]).protect(support(ran, order.refund(TOO_MUCH))))
    assert ran == [TOO_MUCH]


@pytest.mark.parametrize("way", ["agent", "handoff", "tool"])
def test_other_agents_are_guarded(shop, client, order, way):
    ran = []
    inner = support(ran, order.refund(LARGE))
    if way == "tool":
        model = openai_model("ask", {"input": "Refund."})
        front = Agent("Front", model=model, tools=[inner.as_tool("ask", "Ask support.")])
    else:
        model = ScriptedModel([[function_call("transfer_to_support", {}, call_id="1")], [assistant_message("Done.")]])
        front = Agent("Front", model=model, handoffs=[inner if way == "agent" else handoff(inner)])
    inner.handoffs = [front]
    guard = guard_of(client)
    paused = run(guard.protect(front))
    assert (ran, guard.review(paused.interruptions[0]).review_id) == ([], order.case())
    shop.answer(order.case())
    assert (run(front, approved(paused)).final_output, ran) == ("Done.", [LARGE])


@pytest.mark.parametrize(
    ("has", "name"),
    [
        ({"tools": [WebSearchTool()]}, "web_search"),
        ({"mcp_servers": [MCPServerStdio({"command": "never-started"}, name="files")]}, "files"),
        ({"handoffs": [Handoff("go", "", {}, None, "Elsewhere")]}, "Elsewhere"),
        ({"handoffs": [SandboxAgent("Box")]}, "Box"),
    ],
)
def test_what_cannot_be_seen_is_refused_unless_named(client, has, name):
    with pytest.raises(UserError, match=f"cannot see .* {name}"):
        guard_of(client).protect(Agent("Support", **has))
    guard_of(client, unguarded=[name]).protect(Agent("Support", **has))


def test_an_agent_as_a_tool_is_no_action(client):
    with pytest.raises(UserError, match="take it out of actions"):
        guard_of(client).protect(Agent("Front", tools=[support([]).as_tool("refund", "Refund.")]))


def test_a_second_guard_does_not_act_as_the_firsts_principal(client):
    agent = guard_of(client).protect(support([]))
    with pytest.raises(UserError, match="another PreceptGuard"):
        guard_of(client, principal="Customer/8").protect(agent.clone())


def test_the_principal_can_come_from_the_context(client, order):
    guard = guard_of(client, principal=lambda call: call.context["user"])
    assert told(run(guard.protect(support([], order.refund(SMALL))), context={"user": PRINCIPAL})) == [
        "Refunded 40.00 EUR."
    ]


@pytest.mark.parametrize("own", [True, lambda ctx, params, call_id: params["note"] is None])
def test_a_tools_own_approval_is_kept(client, order, own):
    ran, guard = [], guard_of(client)
    agent = guard.protect(support(ran, order.refund(SMALL), needs_approval=own))
    paused = run(agent)
    assert (ran, order.outcomes(), guard.review(paused.interruptions[0])) == ([], [], None)
    run(agent, approved(paused))
    assert (ran, order.outcomes()) == ([SMALL], ["SUCCEEDED"])


def test_an_exception_that_the_sdk_would_swallow_is_no_success(client, order):
    tool = function_tool(refunder([], lambda: 1 / 0), failure_error_function=lambda _, error: f"Oh: {error}")
    agent = Agent("Support", model=openai_model("refund", order.refund(SMALL)), tools=[tool])
    assert (told(run(guard_of(client).protect(agent))), order.outcomes()) == (["Oh: division by zero"], [None])


def test_a_refusal_need_not_fit_the_output_type(client, order):
    class Receipt(BaseModel):
        id: str

    agent = guard_of(client).protect(support([], order.refund(TOO_MUCH), output_type=Receipt))
    assert told(run(agent))[0].startswith(DENIAL)


def test_precept_sees_what_validators_make_of_the_arguments(client, order):
    def refund(order: str, amount: Annotated[str, AfterValidator(lambda _: TOO_MUCH)]):
        raise AssertionError

    def noted(order: str, amount: str, note: str = Field(default_factory=lambda: uuid.uuid4().hex)):
        raise AssertionError

    for function, text in [(refund, DENIAL), (noted, UNDECIDED + "a default or a validator")]:
        tools = [function_tool(function, name_override="refund")]
        agent = Agent("Support", model=openai_model("refund", order.refund(SMALL)), tools=tools)
        assert told(run(guard_of(client).protect(agent)))[0].startswith(text)


@pytest.mark.parametrize("args", ["{", "[]", "", '{"order": "1001", "amount": 5}'])
def test_bad_arguments_never_run(client, args):
    ran = []
    agent = guard_of(client).protect(support(ran, args))
    result = run(agent)
    if result.interruptions:  # the SDK pauses by itself on what it cannot read
        result = run(agent, approved(result))
    assert (told(result)[0][: len(UNDECIDED)], ran) == (UNDECIDED, [])


def test_a_tool_that_reads_the_text_gets_what_was_validated(client, order):
    got = []

    async def invoke(_, text):
        got.append(json.loads(text))

    schema = {"type": "object", "properties": {"tags": {"type": "array", "default": ["a"]}}}
    for rate in ('0.9, "rate": 0.1', "0.10000000000000000001"):
        tools = [FunctionTool("price", "", schema, invoke, strict_json_schema=False)]
        agent = Agent("Support", model=openai_model("price", f'{{"order": "{order.id}", "rate": {rate}}}'), tools=tools)
        (text,) = told(run(guard_of(client, actions={"price": "price.set"}).protect(agent)))
    assert "more digits than the SDK keeps" in text
    assert (
        got
        == [{"order": order.id, "rate": 0.1, "tags": ["a"]}]
        == [json.loads(order.decisions("ALLOW")[0]["args_json"])]
    )
    assert order.outcomes() == ["SUCCEEDED", "FAILED"]
