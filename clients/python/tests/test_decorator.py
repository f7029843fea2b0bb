import asyncio
import inspect
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from agents import function_tool
from langchain_core.tools import tool

import precept
from hosts import PRINCIPAL, refunder
from shop import DENIAL, LARGE, SMALL, TOO_MUCH


@pytest.fixture
def guard(client):
    return lambda action="refund.issue", **options: client.guard(action, principal=PRINCIPAL, **options)


def test_frameworks_derive_the_same_schema(guard):
    bare = refunder([])
    guarded = guard()(bare)
    assert inspect.signature(guarded) == inspect.signature(bare)
    assert function_tool(guarded).params_json_schema == function_tool(bare).params_json_schema
    assert (tool(guarded).args, tool(guarded).description) == (tool(bare).args, tool(bare).description)


def test_a_refusal_is_typed_or_returned(guard, order):
    with pytest.raises(precept.Denied) as caught:
        guard()(refunder([]))(order.id, TOO_MUCH)
    denied = caught.value
    assert (denied.verdict, denied.reasons[0].floor) == ("DENY", True)
    assert denied.decision_id == order.decisions("DENY")[0]["decision_id"]
    assert guard(on_refusal=str)(refunder([]))(order.id, TOO_MUCH).startswith(DENIAL)


def test_calling_again_offers_the_case_and_an_approval_runs_once(guard, shop, order):
    ran = []
    refund = guard()(refunder(ran))
    for _ in range(2):
        with pytest.raises(precept.NeedsReview) as caught:
            refund(order.id, LARGE)
        assert caught.value.review_id == order.case()
    shop.answer(order.case())
    refund(order.id, LARGE)
    with pytest.raises(precept.NeedsReview):
        refund(order.id, LARGE)
    assert ran == [LARGE]


def test_the_tool_gets_a_snapshot_in_the_callers_thread(guard, order):
    tags = ["a"]

    def meddle(call):
        tags.append("b")
        call.args["tags"].append("c")

    @guard("price.set", refresh=meddle)
    def price(order, rate, tags):
        return tags, threading.current_thread()

    assert price(order.id, 0.1, tags) == (["a"], threading.current_thread())


def test_the_forms_of_arguments(guard, order):
    class Prices:
        @guard("price.set", omit=["lock"])
        def set(self, order, /, lock, *, memo, on=None, **more):
            return "set"

    more = {
        "rate": Decimal("1E-2"),
        "at": datetime(2026, 1, 1, tzinfo=UTC),
        "lasts": timedelta(hours=1.5),
        "tags": {"é"},
    }
    assert Prices().set(order.id, threading.Lock(), memo=None, **more) == "set"
    sent = {"order": order.id, "memo": None, "rate": "0.01", "at": "2026-01-01T00:00:00+00:00", "lasts": "5400s"}
    assert json.loads(order.decisions("ALLOW")[0]["args_json"]) == sent | {"tags": ["é"]}
    with pytest.raises(precept.Undecided, match="order is given twice"):
        Prices().set(order.id, None, memo=None, order="1001")


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        (threading.Lock(), "note is a lock, which has no form in JSON"),
        ([float("nan")], r"note\[0\] is a number out of range"),
        (Decimal("1e999999999"), "out of range"),
        ({1: 2}, "has a key that is not a string"),
        (json.loads("[" * 100 + "]" * 100), "note is nested more than 64 deep"),
    ],
)
def test_an_argument_without_json_is_refused(guard, order, note, cause):
    ran = []
    with pytest.raises(precept.Undecided, match=cause):
        guard()(refunder(ran))(order.id, SMALL, note)
    assert ran == []


def test_parallel_calls_keep_within_a_cap(guard, order):
    ran = []
    refund = guard(on_refusal=str)(refunder(ran))
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda _: refund(order.id, "100.00 EUR"), range(10)))
    assert len(ran) == 5


def test_an_inner_tool_does_not_speak_for_the_outer(guard, order):
    def declined():
        raise precept.NoEffect

    inner = guard()(refunder([], declined))
    with pytest.raises(precept.NoEffect):
        guard()(refunder([], lambda: inner(order.id, SMALL)))(order.id, SMALL)
    with pytest.raises(precept.Denied):
        guard(on_refusal=str)(refunder([], lambda: inner(order.id, TOO_MUCH)))(order.id, SMALL)
    assert order.outcomes() == [None, "FAILED", None]


def test_async_callbacks_need_an_async_tool(guard, order):
    async def lower(_):
        order.set_total("10.00")

    async def refund(order, amount):
        raise AssertionError

    with pytest.raises(precept.Undecided, match="could not be refreshed"):
        guard(refresh=lower)(refunder([]))(order.id, SMALL)
    with pytest.raises(precept.Denied):
        asyncio.run(guard(refresh=lower)(refund)(order.id, SMALL))


def test_a_cancelled_wait_never_runs(guard, shop, order):
    ran = []

    @guard(wait=30)
    async def refund(order, amount):
        ran.append(amount)

    async def cancel():
        call = asyncio.create_task(refund(order.id, LARGE))
        case = await asyncio.to_thread(order.case)
        call.cancel()
        await asyncio.to_thread(shop.answer, case)
        await call

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert (ran, order.outcomes()) == ([], [])


def test_mistakes_in_setting_up(client, guard):
    def generator(order):
        yield order

    for mistake, message in [
        (lambda: client.guard(generator), "needs the name of an action"),
        (lambda: guard()(generator), "is a generator"),
        (lambda: guard(omit=["db"])(refunder([])), "has no parameter db"),
        (lambda: guard(refersh=print), "no option refersh"),
        (lambda: guard(obligations={"audit": print}), "needs a precept.Handler"),
    ]:
        with pytest.raises(TypeError, match=message):
            mistake()
