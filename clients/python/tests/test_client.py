import asyncio
import inspect
import ipaddress
import os
import pickle
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import precept
from hosts import PRINCIPAL
from shop import ADMIN, LARGE, SMALL, TOO_MUCH, Shop


@pytest.fixture(params=[precept.Client, precept.AsyncClient])
def call(request, shop):
    """Call a method of either client. Each async call has an event loop of its own."""
    client = shop.client(request.param)

    def call(method, *args, **options):
        result = getattr(client, method)(*args, **options)
        assert inspect.iscoroutine(result) == (request.param is precept.AsyncClient)
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    yield call
    call("close")


def test_from_a_review_to_an_outcome(call, shop, order):
    args = order.refund(LARGE)
    review = call("validate", "refund.issue", args, principal=PRINCIPAL)
    assert (bool(review), review.verdict, review.reasons[0].rule) == (False, "REVIEW", "shop.refunds#large")
    assert call("get_review", review.review_id, wait=0.01) == "OPEN"
    shop.answer(review.review_id)
    assert call("get_review", review.review_id, wait=30) == "APPROVED"
    options = {"principal": PRINCIPAL, "review_id": review.review_id, "want_permit": True, "permit_ttl": 60}
    allow = call("validate", "refund.issue", args, **options)
    assert allow
    assert allow.permit not in repr(allow)
    assert not call("redeem", allow.permit, "refund.issue", order.refund(SMALL))
    assert call("redeem", allow.permit, "refund.issue", args)
    assert call("redeem", allow.permit, "refund.issue", args).reasons[0].code == "PERMIT_REFUSED"
    call("report_outcome", allow.id, "UNDONE", at=datetime.now(UTC))
    assert order.outcomes() == ["UNDONE"]


def test_a_batch(call, order):
    def request(amount, **options):
        return precept.Request("refund.issue", order.refund(amount), principal=PRINCIPAL, **options)

    requests = [request(SMALL, idempotency_key=order.id), request(TOO_MUCH), request(LARGE, idempotency_key=order.id)]
    allow, deny, failure = results = call("validate_all", requests)
    assert (allow.verdict, deny.verdict, failure.code) == ("ALLOW", "DENY", "ALREADY_EXISTS")
    assert list(map(bool, results)) == [True, False, False]


def test_a_dry_run_allows_nothing(call, order):
    options = {"principal": PRINCIPAL, "dry_run": True}
    decision = call("validate", "refund.issue", order.refund(SMALL), at=datetime.now(UTC), **options)
    assert (decision.verdict, decision.allowed) == ("ALLOW", False)
    with pytest.raises(ValueError, match="no time zone"):
        call("validate", "refund.issue", {}, at=datetime(2026, 1, 1), **options)


def test_every_digit_is_kept(call, order):
    text = f'{{"order": "{order.id}", "rate": 0.10000000000000000001}}'
    for args in (text, {"order": order.id, "rate": Decimal("0.10000000000000000001")}):
        assert call("validate", "price.set", args, principal=PRINCIPAL).reasons[0].message == "The rate is too high."


def test_a_task_credential(call, shop, order):
    task = call("create_task", principal=PRINCIPAL, actions=["refund.issue"], entities=[f"Order/{order.id}"], ttl=60)
    assert task.token not in repr(task)
    assert task.expires_at <= datetime.now(UTC) + timedelta(seconds=60)
    scoped = shop.client(token=task.token)
    assert scoped.validate("refund.issue", order.refund(SMALL))
    assert scoped.validate("refund.issue", {"order": "1001", "amount": SMALL}).reasons[0].code == "NOT_GRANTED"
    call("revoke_task", task)
    with pytest.raises(precept.ApiError) as caught:
        scoped.validate("refund.issue", order.refund(SMALL))
    assert caught.value.code == "UNAUTHENTICATED"


def test_loading_an_event(call, order):
    assert order.set_total(Decimal("12.30")).facts == 2
    with pytest.raises(precept.ApiError) as caught:
        call("load_event", "order", "{}")
    assert caught.value.code == "PERMISSION_DENIED"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_use_its_parents_client(client, order):
    assert client.validate("order.read", {"order": order.id}, principal=PRINCIPAL)
    if (child := os.fork()) == 0:
        try:
            client.validate("order.read", {"order": order.id}, principal=PRINCIPAL)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert len(order.decisions("ALLOW")) == 2


def test_a_refusal_survives_pickling(client, order):
    refusal = precept.NeedsReview("a", client.validate("refund.issue", order.refund(LARGE), principal=PRINCIPAL))
    assert str(pickle.loads(pickle.dumps(refusal))) == str(refusal)


@pytest.mark.parametrize(
    ("settings", "environment", "message"),
    [
        ({"token": None}, {}, "there is no token"),
        ({"token": ""}, {"PRECEPT_TOKEN": "another"}, "there is no token"),
        ({"token": "a\nb"}, {}, "not printable ASCII"),
        ({"server": "http://127.0.0.1:7450"}, {}, "is not host:port"),
        ({}, {"PRECEPT_SERVER": "127.0.0.1:99999"}, "is not host:port"),
        ({}, {"PRECEPT_TLS": "yes"}, "set it to true or false"),
        ({"tls": False, "ca": "ca.pem"}, {}, "are for TLS"),
        ({}, {"PRECEPT_CA": "missing.pem"}, "missing.pem: No such file"),
        ({"cert": "cert.pem"}, {}, "both cert and key"),
        ({"timeout": 0}, {}, "above zero"),
    ],
)
def test_bad_settings(monkeypatch, settings, environment, message):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=message):
        precept.Client(**{"token": "t", **settings})


def self_signed(folder):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    cert = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .add_extension(x509.BasicConstraints(True, None), True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(cert.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "cert.pem", folder / "key.pem"


def test_tls(binary, shop, tmp_path, monkeypatch):
    def ask(server, **settings):
        with precept.Client(server.address, token=ADMIN, **settings) as client:
            return client.validate("order.read", {"order": "1001"}, principal=PRINCIPAL)

    cert, key = self_signed(tmp_path)
    with Shop(binary, tmp_path, "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert) as secure:
        with pytest.raises(precept.ApiError, match="is not trusted"):
            ask(secure, tls=True)
        for lacking in ({}, {"ca": cert}):
            with pytest.raises(precept.ApiError):
                ask(secure, timeout=0.2, **lacking)
        monkeypatch.setenv("PRECEPT_CA", str(cert))
        assert ask(secure, cert=cert, key=key)
    with pytest.raises(precept.ApiError, match="check that it speaks TLS"):
        ask(shop)
    assert ask(shop, tls=False)
