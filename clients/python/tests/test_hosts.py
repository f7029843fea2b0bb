"""What every guard does, whichever host it is in."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest

import precept
from hosts import HOSTS, refunder
from shop import DENIAL, LARGE, SMALL, TOO_MUCH, UNDECIDED


@pytest.fixture(params=HOSTS)
def host(request):
    return HOSTS[request.param]


def fail(*_):
    raise OSError("secret detail")


def test_an_allowed_call_runs_once_and_is_reported(host, client, order):
    ran = []
    told = host(client, refunder(ran), order.refund(SMALL), cost=lambda *_: "0.0042 USD", record=lambda call, _: "r-1")
    assert (told, ran) == ("Refunded 40.00 EUR.", [SMALL])
    (allow,) = order.decisions("ALLOW")
    (outcome,) = allow["outcomes"]
    assert allow["redemption"]
    assert outcome["result_digest"] == "sha256:" + hashlib.sha256(told.encode()).hexdigest()
    assert (outcome["status"], outcome["cost"], outcome["record"]) == ("OUTCOME_STATUS_SUCCEEDED", "0.0042 USD", "r-1")


def test_a_denied_call_never_runs(host, client, order):
    ran = []
    assert host(client, refunder(ran), order.refund(TOO_MUCH)).startswith(DENIAL)
    assert (ran, len(order.decisions("DENY"))) == ([], 1)


@pytest.mark.parametrize("wait", [0, 0.05])
def test_an_open_review_does_not_run(host, client, order, wait):
    ran = []
    told = host(client, refunder(ran), order.refund(LARGE), wait=wait)
    because = "Agents may refund up to 100.00 EUR at a time."
    assert (told, ran) == (f"refund.issue needs a person's approval (review {order.case()}): {because}", [])


@pytest.mark.parametrize("approve", [True, False])
def test_waiting_for_a_review(host, shop, client, order, approve):
    ran, refreshes = [], []
    with ThreadPoolExecutor() as pool:
        call = pool.submit(host, client, refunder(ran), order.refund(LARGE), wait=30, refresh=refreshes.append)
        case = order.case()
        assert ran == []
        shop.answer(case, approve)
    assert call.result().startswith("Refunded" if approve else "Precept denied refund.issue: A reviewer rejected")
    assert (ran, len(refreshes)) == ([LARGE] * approve, 2)


def test_refreshed_facts_are_the_ones_judged(host, client, order):
    ran = []
    told = host(client, refunder(ran), order.refund(SMALL), refresh=lambda _: order.set_total("10.00"))
    assert ("Refunds would pass the 10.00 EUR paid." in told, ran) == (True, [])


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"refresh": fail}, "the facts could not be refreshed (OSError)"),
        ({"principal": fail}, "its principal is not known (OSError)"),
        ({"principal": lambda _: None}, "its principal is not known"),
    ],
)
def test_a_failed_callback_stops_the_tool(host, client, order, option, cause):
    ran = []
    assert (host(client, refunder(ran), order.refund(SMALL), **option), ran) == (UNDECIDED + cause, [])
    assert order.outcomes() == []


def test_only_no_effect_releases_the_count(host, client, order):
    def declined():
        raise precept.NoEffect("The bank declined.")

    assert host(client, refunder([], declined), order.refund(SMALL)) == "The bank declined."
    with pytest.raises(Exception, match="secret detail"):
        host(client, refunder([], fail), order.refund(SMALL))
    assert order.outcomes() == ["FAILED", None]


@pytest.mark.parametrize("cost", [fail, lambda *_: "a lot"])
def test_a_bad_cost_hides_neither_result_nor_success(host, client, order, cost):
    assert host(client, refunder([]), order.refund(SMALL), cost=cost) == "Refunded 40.00 EUR."
    assert order.outcomes() == ["SUCCEEDED"]


def reader(ran, result):
    def read(order: str):
        """Read an order."""
        ran.append(order)
        return result

    return read


def test_redaction(host, client, order):
    options = {"action": "order.read", "obligations": {"redact": precept.redact}}
    told = host(client, reader([], {"id": 1, "card_number": "4242"}), {"order": order.id}, **options)
    assert told in ({"id": 1}, '{"id": 1}')
    told = host(client, reader([], "The card is 4242."), {"order": order.id}, **options)
    assert told == "order.read ran, but its result is withheld: the obligation redact could not be met"
    assert order.outcomes() == ["SUCCEEDED", "SUCCEEDED"]


@pytest.mark.parametrize("before", [None, fail, lambda *_: False])
def test_an_unmet_obligation_stops_the_tool_and_releases_the_count(host, client, order, before):
    ran, handlers = [], {"audit": precept.Handler(before=before)} if before else {}
    told = host(client, reader(ran, ""), {"order": order.id}, action="payout.send", obligations=handlers)
    assert told.startswith("Precept could not decide, so payout.send did not run: ")
    assert ("obligation audit" in told, ran, order.outcomes()) == (True, [], ["FAILED"])


def test_without_an_executor(host, shop, order):
    client, ran, audited = shop.client(executor_token=""), [], []
    assert host(client, refunder(ran), order.refund(SMALL)) == "Refunded 40.00 EUR."
    assert order.outcomes() == [None]
    options = {
        "action": "payout.send",
        "obligations": {"audit": precept.Handler(before=lambda v, _: audited.append(v))},
    }
    assert "set PRECEPT_EXECUTOR_TOKEN" in host(client, reader(ran, ""), {"order": order.id}, **options)
    assert "obligation redact" in host(client, reader(ran, ""), {"order": order.id}, action="order.read")
    assert (ran, audited) == ([SMALL], [])
    assert host(shop.client(), reader(ran, "paid"), {"order": order.id}, **options) == "paid"
    assert audited == ["500.00 EUR"]


def test_precept_sees_the_defaults(host, client, order):
    ran = []

    def price(order: str, rate: Decimal = Decimal("0.5"), on: date = date(2026, 1, 31)):
        """Set a rate."""
        ran.append(rate)
        return "set"

    assert "The rate is too high." in host(client, price, {"order": order.id}, action="price.set")
    assert "too high" in host(client, price, {"order": order.id, "rate": "0.1000000000000000001"}, action="price.set")
    assert ran == []
    assert host(client, price, {"order": order.id, "rate": "0.10"}, action="price.set") == "set"
    (allow,) = order.decisions("ALLOW")
    assert json.loads(allow["args_json"]) == {"order": order.id, "rate": "0.10", "on": "2026-01-31"}


def test_a_late_record_is_worth_another_try(host, client):
    told = host(client, refunder([]), {"order": "not-yet", "amount": SMALL})
    assert told.endswith(" It may be worth trying again.")
