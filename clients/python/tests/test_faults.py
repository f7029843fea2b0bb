"""With the server stopped, slow or answering garbage, at any step, no guard lets the tool run."""

import itertools
import json
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

import precept
from hosts import HOSTS, refunder
from relay import Relay
from shop import LARGE, SMALL, UNDECIDED, Order

STEPS = {"ValidateAction": SMALL, "GetReview": LARGE, "Redeem": SMALL}


def saying(body, status=200, **headers):
    return lambda exchange: exchange.reply(body, status, **headers)


def allowing(**fields):
    return saying(json.dumps({"decision_id": "1-a", "verdict": "VERDICT_ALLOW", "permit": "p", **fields}).encode())


GARBAGE = {
    "bytes": saying(b"\xff\x00ALLOW"),
    "nothing": saying(b""),
    "an empty object": saying(b"{}"),
    "a list": saying(b'["VERDICT_ALLOW"]'),
    "deep": saying(b"[" * 100_000),
    "huge": saying(b'{"decision_id":"1-a","verdict":"VERDICT_ALLOW"}' + b" " * (17 << 20)),
    "a proxy's page": saying(b"<html>Sign in</html>"),
    "an error that allows": saying(b'{"decision_id":"1-a","verdict":"VERDICT_ALLOW"}', 500),
    "a redirect": saying(b"", 307, Location="/elsewhere"),
    "two verdicts": saying(b'{"decision_id":"1-a","verdict":"VERDICT_DENY","verdict":"VERDICT_ALLOW"}'),
    "an unknown verdict": allowing(verdict="VERDICT_MAYBE"),
    "a bare verdict": allowing(verdict="ALLOW"),
    "a number": allowing(verdict=1),
    "no id": allowing(decision_id=""),
    "a dry run": allowing(dry_run=True),
    "misshapen obligations": allowing(obligations={"name": "redact"}),
}
SILENCE = {
    "stopping": lambda exchange: exchange.server.stop(),
    "silent": lambda exchange: exchange.server.over.wait(),
    "dripping headers": lambda exchange: exchange.drip(b"HTTP/1.1 200 OK\r\nX:"),
    "dripping a body": lambda exchange: exchange.drip(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"),
    "unavailable": saying(b"<html>Bad gateway</html>", 502),
}


def refused(shop, host, relay, timeout):
    ran = []
    with shop.client(server=relay.address, timeout=timeout) as client:
        for _ in range(3):  # on a busy machine, a step before the spoiled one may time out
            told = HOSTS[host](client, refunder(ran), Order(shop).refund(STEPS[relay.method]), wait=0.01)
            if relay.spoiled:
                break
    assert ran == [], (host, relay.method)
    # If a request is sent again, and its repeated ALLOW cannot be redeemed, the guard cannot rule out a run.
    was_sent_again = relay.method == "Redeem" and "was allowed before, so it may have run" in told
    assert told.startswith(UNDECIDED) or was_sent_again, (host, relay.method, told)
    assert relay.spoiled, f"{host} did not get as far as {relay.method}: {told}"
    assert "/elsewhere" not in relay.paths


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("garbage", GARBAGE)
def test_garbage(shop, step, garbage):
    with Relay(shop, step, GARBAGE[garbage]) as relay:
        for host in HOSTS if garbage in ("an empty object", "a proxy's page") else ("blocking", "awaiting"):
            relay.spoiled.clear()
            refused(shop, host, relay, 10)


def test_stopped_and_slow(shop):
    """The cases wait out their deadlines side by side, and start a few at a time so as not to slow each other."""
    starting = threading.Semaphore(2)

    def case(host, step, silence):
        started = threading.Lock()

        def make_room():
            if started.acquire(blocking=False):
                starting.release()

        def fault(exchange):
            make_room()
            SILENCE[silence](exchange)

        starting.acquire()
        with Relay(shop, step, fault) as relay:
            try:
                refused(shop, host, relay, 2)
            finally:
                make_room()

    cases = list(itertools.product(HOSTS, STEPS, SILENCE))
    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(lambda c: case(*c), cases))


@pytest.mark.parametrize("host", HOSTS)
def test_nothing_listens(shop, order, host):
    ran = []
    with Relay(shop, "", None) as relay:
        client = shop.client(server=relay.address, timeout=0.1)
    assert HOSTS[host](client, refunder(ran), order.refund(SMALL)).startswith(UNDECIDED + "no answer from 127.0.0.1:")
    assert ran == []


def lose_the_first(exchange):
    answer = exchange.forward()
    if len(exchange.server.spoiled) > 1:
        exchange.reply(*answer)


@pytest.mark.parametrize("step", ["ValidateAction", "Redeem", "ReportOutcome"])
@pytest.mark.parametrize("host", ["blocking", "langchain_async"])
def test_a_lost_answer_is_asked_for_again_and_counts_once(shop, order, step, host):
    ran = []
    with Relay(shop, step, lose_the_first) as relay:
        HOSTS[host](shop.client(server=relay.address), refunder(ran), order.refund(SMALL))
    first, second = relay.spoiled
    assert (first, ran, order.outcomes()) == (second, [SMALL], ["SUCCEEDED"])


def test_with_no_executor_a_calls_own_lost_allow_still_runs(shop, order):
    ran = []
    with Relay(shop, "ValidateAction", lose_the_first) as relay:
        HOSTS["langchain"](shop.client(server=relay.address, executor_token=""), refunder(ran), order.refund(SMALL))
    assert (ran, order.outcomes()) == ([SMALL], [None])


def test_a_call_that_is_shed_is_made_again(shop, order):
    def shed_the_first(exchange):
        if len(exchange.server.spoiled) > 1:
            exchange.reply(*exchange.forward())
        else:
            exchange.reply(b'{"code":"RESOURCE_EXHAUSTED","message":"busy"}', 429)

    ran = []
    with Relay(shop, "ValidateAction", shed_the_first) as relay:
        HOSTS["blocking"](shop.client(server=relay.address), refunder(ran), order.refund(SMALL))
    assert (len(relay.spoiled), ran) == (2, [SMALL])


def test_a_failed_report_keeps_the_result(shop, order, caplog):
    with Relay(shop, "ReportOutcome", saying(b"{}")) as relay:
        told = HOSTS["blocking"](shop.client(server=relay.address), refunder([]), order.refund(SMALL))
    assert (told, order.outcomes()) == ("Refunded 40.00 EUR.", [None])
    assert "could not be reported as SUCCEEDED" in caplog.text


@pytest.mark.parametrize(("host", "outcome"), [("blocking", "FAILED"), ("langchain", None)])
def test_a_failed_redemption_releases_only_an_allow_that_nobody_can_have_run(shop, order, host, outcome):
    with Relay(shop, "Redeem", saying(b"{}")) as relay:
        HOSTS[host](shop.client(server=relay.address), refunder([]), order.refund(SMALL))
    assert order.outcomes() == [outcome]


@pytest.mark.parametrize("host", HOSTS)
def test_a_fact_that_arrives_before_the_redemption_stops_the_tool(shop, order, host):
    def overtaken(exchange):
        order.set_total("10.00")
        exchange.reply(*exchange.forward())

    ran = []
    with Relay(shop, "Redeem", overtaken) as relay:
        told = HOSTS[host](shop.client(server=relay.address), refunder(ran), order.refund(SMALL))
    assert ("would pass the 10.00 EUR" in told, ran, order.outcomes()) == (True, [], ["REFUSED"])


def test_the_obligations_of_the_redemption_hold_and_unknown_fields_do_not_matter(shop, order):
    def adding(fields):
        return lambda exchange: exchange.reply(json.dumps(json.loads(exchange.forward()[0]) | fields).encode())

    for fields, runs in [({"new": [1]}, [SMALL]), ({"obligations": [{"name": "new", "value_json": "1"}]}, [])]:
        ran = []
        with Relay(shop, "Redeem", adding(fields)) as relay:
            HOSTS["blocking"](shop.client(server=relay.address), refunder(ran), order.refund(SMALL))
        assert ran == runs
    assert order.outcomes() == ["SUCCEEDED", "FAILED"]


def test_a_server_that_only_claims_an_approval_is_not_believed(shop, order):
    ran = []
    with Relay(shop, "GetReview", saying(b'{"review":{"status":"REVIEW_STATUS_APPROVED"}}')) as relay:
        told = HOSTS["blocking"](shop.client(server=relay.address), refunder(ran), order.refund(LARGE), wait=0.05)
    assert ("needs a person's approval" in told, ran) == (True, [])


def test_no_error_holds_the_token(shop):
    def echo(exchange):
        exchange.reply(json.dumps({"code": "INTERNAL", "message": exchange.headers["Authorization"]}).encode(), 500)

    with Relay(shop, "ValidateAction", echo) as relay, pytest.raises(precept.ApiError, match="Bearer") as caught:
        shop.client(server=relay.address).validate("refund.issue", {})
    assert shop.agent not in "".join(traceback.format_exception(caught.value))
