"""A real server with the example pack, and what its admin and its reviewer do there."""

import json
import os
import subprocess
import time
import urllib.request
import uuid
from pathlib import Path

import precept

PROJECT = Path(__file__).parents[1]
ROOT = PROJECT.parents[1]
ADMIN = "admin-token-of-the-tests"
SMALL, LARGE, TOO_MUCH = "40.00 EUR", "150.00 EUR", "9000.00 EUR"
DENIAL = "Precept denied refund.issue: Refunds would pass the 500.00 EUR paid. Offer store credit instead."
UNDECIDED = "Precept could not decide, so refund.issue did not run: "

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Shop:
    def __init__(self, binary, folder, *flags, packs=(PROJECT / "examples/shop", PROJECT / "tests/pack")):
        packs = [f"--pack={pack}" for pack in packs]
        self._server = subprocess.Popen(
            [binary, "serve", "--listen", "127.0.0.1:0", "--data", folder / "data", *packs, *flags],
            env={**os.environ, "PRECEPT_ADMIN_TOKEN": ADMIN, "XDG_CONFIG_HOME": str(folder)},
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = next(line.split()[-1] for line in self._server.stdout if line.startswith("listening on "))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.terminate()
        self._server.communicate()

    def call(self, method, token=ADMIN, **message):
        url, headers = f"http://{self.address}/precept.v1.{method}", {"Authorization": f"Bearer {token}"}
        with _direct.open(urllib.request.Request(url, json.dumps(message).encode(), headers)) as response:
            return json.load(response)

    def grant_all(self, source="erp"):
        def grant(*roles, **rights):
            return self.call("AccessService/CreateGrant", grant={"name": roles[0], "roles": roles, **rights})["token"]

        self.agent = grant("agent", actions=["*"], principal="*", dry_run=True, options=True)
        self.executor, self.reviewer = grant("executor", "confirmer"), grant("reviewer")
        self.erp_token = grant("ingester", sources=[source])
        self.erp = precept.Client(self.address, token=self.erp_token)

    def client(self, kind=precept.Client, server=None, **settings):
        return kind(server or self.address, **{"token": self.agent, "executor_token": self.executor, **settings})

    def answer(self, review_id, approve=True):
        self.call("ReviewService/AnswerReview", self.reviewer, review_id=review_id, approve=approve, reject=not approve)


class Order:
    """A new order of Customer/7, so that no test sees another's decisions."""

    def __init__(self, shop):
        self.shop, self.id, self._changes = shop, uuid.uuid4().hex, 0
        self.set_total("500.00")

    def set_total(self, total):
        self._changes += 1
        changed = f"2026-01-01T00:00:{self._changes:02}Z"
        return self.shop.erp.load_event("order", {"id": self.id, "customer": "7", "total": total, "changed": changed})

    def refund(self, amount):
        return {"order": self.id, "amount": amount}

    def decisions(self, verdict):
        """Return those with a verdict, oldest first, leaving out redemptions."""
        found = self.shop.call("AuditService/ListDecisions", node=f"Order/{self.id}", verdict=f"VERDICT_{verdict}")
        ids = [d["decision_id"] for d in reversed(found.get("decisions", [])) if not d.get("redeems")]
        return [self.shop.call("AuditService/GetDecision", decision_id=id)["decision"] for id in ids]

    def outcomes(self):
        """Return what last became of each ALLOW, or None."""
        last = [d.get("outcomes", [{}])[-1].get("status") for d in self.decisions("ALLOW")]
        return [status and status.removeprefix("OUTCOME_STATUS_") for status in last]

    def case(self):
        """Wait for the order's one case."""
        for _ in range(1000):
            if cases := self.decisions("REVIEW"):
                (case,) = cases
                return case["decision_id"]
            time.sleep(0.01)
        raise AssertionError("no case was opened")
