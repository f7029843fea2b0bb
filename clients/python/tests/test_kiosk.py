"""Options, plans and confirmations, on the pack that the other clients are tested with."""

import asyncio
import re
import uuid
from datetime import UTC, datetime

import pytest
from agents import Agent, UserError, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

import precept
from hosts import HOSTS, chat_model, langchain_told, openai_model, openai_run, openai_told
from precept.langchain import PreceptMiddleware
from precept.openai_agents import PreceptGuard
from shop import ROOT, Shop

NO_ANSWER = "Precept could not decide, so refuel did not run: the customer gave no answer"
ACTIONS = {"add_data": "refuel"}


@pytest.fixture(scope="module")
def kiosk(binary, tmp_path_factory):
    with Shop(binary, tmp_path_factory.mktemp("kiosk"), packs=[ROOT / "test/guards/kiosk"]) as kiosk:
        kiosk.grant_all("telco")
        yield kiosk


@pytest.fixture
def client(kiosk):
    with kiosk.client() as client:
        yield client


class Line:
    """A new customer's line, with a tool that notes its runs, and the texts that the customer was shown."""

    def __init__(self, kiosk):
        self.kiosk, self.id, self.ran, self.shown = kiosk, uuid.uuid4().hex, [], []
        self.customer = f"Customer/{self.id}"
        self.set_price("2.00")

        def add_data(line: str, gb: int) -> str:
            """Add data to a line."""
            self.ran.append(gb)
            return "Added."

        self.tool = add_data

    def set_price(self, price, suffix=""):
        row = {"id": self.id + suffix, "customer": self.id, "card": "4242", "price": price, "suspended": True}
        self.kiosk.erp.load_event("line", {**row, "at": datetime.now(UTC)})

    def args(self, gb=1):
        return {"line": self.id, "gb": gb}

    def answers(self, answer, *new_prices):
        def ask_customer(confirmation, call):
            assert (confirmation.principal, call.action) == (self.customer, "refuel")
            if len(self.shown) < len(new_prices):
                self.set_price(new_prices[len(self.shown)])
            self.shown.append(confirmation.text)
            if answer is TimeoutError:
                raise TimeoutError(confirmation.text)
            return answer

        return ask_customer

    def saw(self, *prices):
        return self.shown == [f"Pay {price} EUR a GB with card 4242?" for price in prices]

    def verdicts(self):
        found = self.kiosk.call("AuditService/ListDecisions", node=f"Line/{self.id}")["decisions"]
        return [d["verdict"].removeprefix("VERDICT_") for d in reversed(found) if not d.get("redeems")]


@pytest.fixture
def line(kiosk):
    return Line(kiosk)


@pytest.fixture(params=HOSTS)
def refuel(request, client, line):
    def call(gb=1, client=client, **options):
        told = HOSTS[request.param](
            client, line.tool, line.args(gb), action="refuel", principal=line.customer, **options
        )
        assert "a GB" not in told
        return told

    return call


def test_an_agent_asks_for_options_gets_a_confirmation_and_acts(client, line):
    guard = PreceptGuard(client, actions=ACTIONS, principal=lambda call: call.context, ask_customer=line.answers(True))
    model = ScriptedModel(
        [
            [function_call("precept_options", {"action": "add_data"}, call_id="1")],
            [function_call("add_data", line.args(5), call_id="2")],
            [assistant_message("Done.")],
        ]
    )
    agent = guard.protect(Agent("Support", model=model, tools=[function_tool(line.tool), guard.options_tool()]))
    result = openai_run(agent, context=line.customer)
    (option,) = client.list_options("refuel", principal=line.customer).options
    assert openai_told(result) == [f"{option.text} (tool: add_data)", "Added."]
    assert (result.final_output, line.ran, line.verdicts()) == ("Done.", [5], ["REVIEW", "ALLOW"])
    assert line.saw("2.00")
    assert "4242?" not in str(result.to_input_list())


def test_a_yes_runs_the_tool(refuel, line):
    assert (refuel(ask_customer=line.answers(True)), line.ran) == ("Added.", [1])
    assert line.saw("2.00")


def test_a_no_runs_nothing_even_if_the_rules_have_since_allowed_it(refuel, line):
    assert refuel(ask_customer=line.answers(False, "0.00")) == "The customer declined, so refuel did not run."
    line.set_price("2.00")
    assert refuel(ask_customer=line.answers(True)).startswith("Precept denied refuel")
    assert line.ran == []


def test_nothing_else_is_an_answer(refuel, line):
    for answer in ("yes", 1, None, TimeoutError):
        assert refuel(ask_customer=line.answers(answer)).startswith(NO_ANSWER)
    assert refuel().endswith("This host cannot ask for it.")
    assert line.ran == []
    assert refuel(ask_customer=line.answers(True)) == "Added."


def test_only_a_confirmer_asks(refuel, kiosk, line):
    for settings in ({"executor_token": ""}, {"confirmer_token": kiosk.agent}, {"confirmer_token": kiosk.erp_token}):
        with kiosk.client(**settings) as client:
            assert "the customer could not be asked" in refuel(client=client, ask_customer=line.answers(True))
    assert (line.ran, line.shown) == ([], [])
    with kiosk.client(executor_token="", confirmer_token=kiosk.executor) as client:
        assert refuel(client=client, ask_customer=line.answers(True)) == "Added."


def test_a_new_price_is_asked_again(refuel, line):
    assert refuel(ask_customer=line.answers(True, "3.00")) == "Added."
    assert line.saw("2.00", "3.00")


def test_but_not_for_ever(refuel, line):
    assert refuel(ask_customer=line.answers(True, "3.00", "4.00", "5.00")).endswith("keeps changing")
    assert line.saw("2.00", "3.00", "4.00")
    assert line.ran == []


def test_a_confirmed_case_still_pauses_for_its_reviewer(kiosk, client, line):
    guard = PreceptGuard(client, actions=ACTIONS, principal=line.customer, ask_customer=line.answers(True))
    model = openai_model("add_data", line.args(6))
    agent = guard.protect(Agent("Support", model=model, tools=[function_tool(line.tool)]))
    paused = openai_run(agent)
    (interruption,) = paused.interruptions
    review = guard.review(interruption)
    assert str(review) == f"refuel needs a person's approval (review {review.review_id}): That is a lot."
    kiosk.answer(review.review_id)
    state = paused.to_state()
    state.approve(interruption)
    assert openai_told(openai_run(agent, state)) == ["Added."]
    assert line.saw("2.00")


def test_a_case_that_was_confirmed_between_two_calls_waits_for_its_reviewer(client, line):
    refuel = client.guard("refuel", principal=line.customer, on_refusal=lambda refusal: refusal)(line.tool)
    client.confirm_review(client.get_confirmation(refuel(**line.args(6)).review_id), True)
    assert type(refuel(**line.args(6))) is precept.NeedsReview


def test_the_callback_cannot_take_a_graphs_resume_for_a_yes(client, line):
    guard = PreceptMiddleware(client, actions=ACTIONS, principal=line.customer, ask_customer=lambda *_: interrupt("?"))
    model = chat_model("add_data", line.args())
    agent = create_agent(model, [line.tool], middleware=[guard], checkpointer=InMemorySaver())
    (told,) = langchain_told(agent.invoke({"messages": ["Help."]}, {"configurable": {"thread_id": "1"}}))
    assert told.startswith(NO_ANSWER)


@pytest.mark.parametrize("relayed", [False, True])
def test_resuming_the_agents_sdk_is_no_yes(client, line, relayed):
    guard = PreceptGuard(client, actions=ACTIONS, principal=line.customer)
    agent = guard.protect(
        Agent("Support", model=openai_model("add_data", line.args()), tools=[function_tool(line.tool)])
    )
    paused = openai_run(agent)
    (interruption,) = paused.interruptions
    review = guard.review(interruption)
    assert isinstance(review, precept.NeedsConfirmation)
    if relayed:
        assert client.confirm_review(client.get_confirmation(review.review_id), True).status == "APPROVED"
    state = paused.to_state()
    state.approve(interruption)
    openai_run(agent, state)
    assert line.ran == [1] * relayed


@pytest.mark.parametrize("relayed", [False, True])
def test_resuming_a_graph_is_no_yes(client, line, relayed):
    guard = PreceptMiddleware(client, actions=ACTIONS, principal=line.customer)
    model = chat_model("add_data", line.args())
    agent = create_agent(model, [line.tool], middleware=[guard], checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    (pause,) = agent.invoke({"messages": ["Help."]}, config)["__interrupt__"]
    assert pause.value["needs_confirmation"]
    if relayed:
        client.confirm_review(client.get_confirmation(pause.value["review_id"]), True)
    agent.invoke(Command(resume=True), config)
    assert line.ran == [1] * relayed


def openai_options(client, query, customer):
    guard = PreceptGuard(client, actions=ACTIONS, principal=lambda call: call.context)
    agent = guard.protect(Agent("Support", model=openai_model("precept_options", query), tools=[guard.options_tool()]))
    return openai_told(openai_run(agent.clone(), context=customer))[0]


def langchain_options(client, query, customer, run=lambda agent, *a, **k: agent.invoke(*a, **k)):
    guard = PreceptMiddleware(client, actions=ACTIONS, principal=lambda call: call.context)
    agent = create_agent(chat_model("precept_options", query), [guard.options_tool()], middleware=[guard])
    return langchain_told(run(agent, {"messages": ["Help."]}, context=customer))[0]


def langchain_async_options(*args):
    return langchain_options(*args, run=lambda agent, *a, **k: asyncio.run(agent.ainvoke(*a, **k)))


@pytest.mark.parametrize("ask", [openai_options, langchain_options, langchain_async_options])
def test_the_options_tool(kiosk, client, line, ask):
    other = Line(kiosk)
    for i in range(25):
        line.set_price("1.00", f"-{i}")
    *first, more = ask(client, {"principal": other.customer}, line.customer).splitlines()
    last = ask(client, {"page_token": re.search('"(.*)"', more)[1]}, line.customer).splitlines()
    assert (len(first), len(last)) == (50, 2)
    assert all(line.id in text for text in first + last)
    (one,) = ask(client, {"action": "add_data", "args": line.args(11)}, line.customer).splitlines()
    assert "That is too much." in one
    assert one.endswith("(tool: add_data)")
    assert ask(client, {"args": 7}, line.customer).startswith("The options could not be listed")
    assert ask(client, {}, None).endswith("its principal is not known")


def test_another_guards_options_tool_is_refused(client):
    with pytest.raises(UserError, match="another PreceptGuard"):
        PreceptGuard(client).protect(Agent("Support", tools=[PreceptGuard(client).options_tool()]))


def test_options_with_a_task_credential(kiosk, client, line):
    line.set_price("0.00")
    rights = {"principal": line.customer, "actions": ["refuel", "resume"]}
    with kiosk.client(token=client.create_task(**rights).token) as task, pytest.raises(precept.ApiError):
        task.list_options()

    async def pages():
        async with kiosk.client(precept.AsyncClient, token=client.create_task(**rights, options=True).token) as task:
            first = await task.list_options(page_size=1)
            return first, await task.list_options(page_size=1, page_token=first.next_page_token)

    first, last = asyncio.run(pages())
    (option,) = first.options
    assert (option.action, option.outlook, last.options[0].action) == ("refuel", "OPEN", "resume")
    assert [(r.arg, r.up_to, r.verdict) for r in option.ranges] == [("gb", "5", "ALLOW"), ("gb", "10", "REVIEW")]


def test_a_plan_allows_nothing(client, line):
    resume = precept.Step("resume", {"line": line.id}, principal=line.customer)
    first, second = client.validate_plan([resume, resume])
    assert (first.would_get, second.would_get, second.reasons[0].message) == ("ALLOW", "DENY", "It has been resumed.")
    assert not any([first, first.allowed, hasattr(first, "verdict")])
    assert client.validate("resume", {"line": line.id}, principal=line.customer)
