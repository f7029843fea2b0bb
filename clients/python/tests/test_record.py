"""What a guard does so that an action counts once: it reports the record, names the decision, and starts in time."""

import json
from collections import namedtuple
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from uuid import UUID

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langgraph.types import Command
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, Field, RootModel

import precept
from hosts import HOSTS, PRINCIPAL, chat_model, langchain_told
from precept._record import record_in
from precept.langchain import PreceptMiddleware
from shop import ROOT

VECTORS = json.loads((ROOT / "clients/testdata/records.json").read_text())
HIDE = {"hide": precept.Handler(after=lambda *_: "hidden")}
NOTHING = {"hide": precept.Handler(before=lambda *_: None)}
RECEIPT = {"receipt": {"id": "r1"}}


class Receipt(BaseModel):
    number: int = Field(alias="id")


@dataclass
class Issued:
    receipt: object


class Broken:
    @property
    def receipt(self):
        raise OSError


@pytest.fixture(params=HOSTS)
def issue(request, client, order):
    def run(effect, obligations=HIDE, **options):
        def receipt(order: str):
            """Issue a receipt."""
            return effect()

        args = {"order": order.id}
        return HOSTS[request.param](client, receipt, args, action="receipt.issue", obligations=obligations, **options)

    return run


@pytest.fixture
def oversleep(monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, tz):
            return datetime.now(tz) + timedelta(minutes=11)

    return lambda *_: monkeypatch.setattr("precept._messages.datetime", Later)


def records(order):
    return [outcome.get("record") for allow in order.decisions("ALLOW") for outcome in allow["outcomes"]]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_each_client_finds_the_same_records(vector):
    assert record_in(vector["result"], vector["path"]) == vector["record"]


@pytest.mark.parametrize(
    ("result", "record"),
    [
        (Receipt(id=2**64), str(2**64)),
        (RootModel[dict]({"id": "a"}), "a"),
        (SimpleNamespace(id=UUID(int=1)), str(UUID(int=1))),
        (namedtuple("Row", "id")(Decimal(7)), "7"),
        (b'{"id": "a"}', "a"),
        (b"\xff", ""),
        ({"id": "\ud800"}, ""),
        (CallToolResult(content=[TextContent(type="text", text='{"id": "a"}')]), "a"),
        (CallToolResult(content=[], structuredContent={"id": "a"}), "a"),
        (CallToolResult(content=[], structuredContent={"id": "a"}, isError=True), ""),
    ],
)
def test_a_record_is_found_in_objects(result, record):
    assert record_in(result, "id") == record


def test_the_record_is_taken_before_redaction_unless_the_host_gives_one(issue, order):
    assert issue(lambda: RECEIPT) == "hidden"
    issue(lambda: Issued(Receipt(id=9007199254740993)))
    issue(lambda: RECEIPT, record=lambda *_: "mine")
    issue(lambda: RECEIPT, record=lambda *_: None, cost=lambda *_: "a lot")
    assert records(order) == ["r1", "9007199254740993", "mine", "r1"]


def test_a_success_is_reported_without_a_good_record(issue, order):
    issue(lambda: "Done.")
    issue(Broken)
    issue(lambda: {"receipt": {"id": "r\n1"}})
    issue(lambda: RECEIPT, record=lambda *_: "\ud800")
    assert (order.outcomes(), records(order)) == (["SUCCEEDED"] * 4, [None] * 4)


def test_a_record_is_added_later(client, order):
    allow = client.validate("receipt.issue", {"order": order.id}, principal=PRINCIPAL)
    client.report_outcome(allow.id, "SUCCEEDED", cost="1 USD")
    client.report_outcome(allow.id, "SUCCEEDED", record="r1")
    assert records(order) == [None, "r1"]


def test_a_tool_learns_its_decision(issue, order):
    seen = []
    issue(lambda: seen.append(precept.decision_id()))
    assert (seen, precept.decision_id()) == ([order.decisions("ALLOW")[0]["decision_id"]], "")


def test_a_tool_does_not_start_after_its_time(issue, order, oversleep):
    ran = []
    told = issue(lambda: ran.append(1), obligations={"hide": precept.Handler(before=oversleep)})
    assert "its ALLOW ran out before it could start" in told
    assert (ran, order.outcomes()) == ([], ["FAILED"])


def run_langchain(client, order, receipt, *later):
    guard = PreceptMiddleware(client, actions={"receipt": "receipt.issue"}, principal=PRINCIPAL, obligations=NOTHING)
    agent = create_agent(chat_model("receipt", {"order": order.id}), [receipt], middleware=[guard, *later])
    return langchain_told(agent.invoke({"messages": ["Help."]}))


def test_langchain_artifacts_and_commands_have_records(client, order):
    @tool("receipt", response_format="content_and_artifact")
    def with_artifact(order: str, runtime: ToolRuntime):
        """Issue a receipt."""
        return "Done.", {"structured_content": RECEIPT}

    @tool("receipt")
    def with_command(order: str, runtime: ToolRuntime):
        """Issue a receipt."""
        return Command(update={"messages": [ToolMessage(json.dumps(RECEIPT), tool_call_id=runtime.tool_call_id)]})

    assert run_langchain(client, order, with_artifact) == ["Done."]
    run_langchain(client, order, with_command)
    assert records(order) == ["r1", "r1"]


def test_later_middleware_cannot_hold_a_tool_past_its_time(client, order, oversleep):
    @wrap_tool_call
    def confirm(request, handler):
        oversleep()
        return handler(request)

    def receipt(order: str):
        """Issue a receipt."""
        raise AssertionError

    (told,) = run_langchain(client, order, receipt, confirm)
    assert "its ALLOW ran out before it could start" in told
    assert order.outcomes() == ["FAILED"]
