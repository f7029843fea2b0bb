"""Precept's methods, each written once. Both the blocking client and the async client wrap them."""

import asyncio
import uuid
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

from precept._channel import Channel
from precept._messages import (
    Decision,
    Failure,
    Json,
    Load,
    OutcomeStatus,
    Request,
    ReviewStatus,
    TaskCredential,
    duration,
    get_field,
    read_outcome,
    read_review,
    text_of,
    timestamp,
)

_MAX_LONG_POLL = 25  # seconds; proxies often drop a request that is silent for 30
_CODES = {
    3: "INVALID_ARGUMENT",
    5: "NOT_FOUND",
    6: "ALREADY_EXISTS",
    7: "PERMISSION_DENIED",
    8: "RESOURCE_EXHAUSTED",
    9: "FAILED_PRECONDITION",
    10: "ABORTED",
    13: "INTERNAL",
    14: "UNAVAILABLE",
    16: "UNAUTHENTICATED",
}


class Api:
    def __init__(self, channel: Channel, token: str, executor_token: str) -> None:
        self.channel = channel
        self._token, self._executor_token = token, executor_token

    @property
    def executes(self) -> bool:
        return bool(self._executor_token)

    async def decide(self, request: Request) -> Decision:
        return await self.channel.post(
            "DecisionService/ValidateAction", self._token, request._message(), Decision._reader()
        )

    async def validate(
        self,
        action: str,
        args: Json,
        *,
        principal: str = "",
        idempotency_key: str = "",
        attempt_id: str = "",
        review_id: str = "",
        want_permit: bool = False,
        permit_ttl: float | None = None,
        dry_run: bool = False,
        at: datetime | None = None,
    ) -> Decision:
        """Decide one action. A DENY or a REVIEW is a Decision, not an error."""
        return await self.decide(
            Request(
                action,
                args,
                principal=principal,
                idempotency_key=idempotency_key,
                attempt_id=attempt_id,
                review_id=review_id,
                want_permit=want_permit,
                permit_ttl=permit_ttl,
                dry_run=dry_run,
                at=at,
            )
        )

    async def validate_all(self, requests: Iterable[Request]) -> list[Decision | Failure]:
        """Decide up to 1,000 actions in order, and return a result for each."""
        batch = [request._message() for request in requests]
        read = _batch_reader(len(batch))
        return await self.channel.post("DecisionService/ValidateActions", self._token, {"requests": batch}, read)

    async def redeem(self, permit: str, action: str, args: Json) -> Decision:
        """Spend a permit, which decides again. Each call is a new attempt to run the action, so only one is allowed."""
        message = {
            "permit": permit,
            "action": action,
            "args_json": text_of(args, "args"),
            "idempotency_key": uuid.uuid4().hex,
            "omit_trace": True,
        }
        token = self._executor_token or self._token
        return await self.channel.post("DecisionService/Redeem", token, message, Decision._reader())

    async def report_outcome(
        self,
        decision_id: str,
        status: OutcomeStatus,
        *,
        result_digest: str = "",
        cost: str = "",
        record: str = "",
        at: datetime | None = None,
    ) -> None:
        """Say what became of an ALLOW. Report FAILED only where the action surely had no effect.

        To add the record to a success that lacks one, report SUCCEEDED again with it.
        """
        message = {
            "decision_id": decision_id,
            "status": f"OUTCOME_STATUS_{status}",
            "result_digest": result_digest,
            "cost": cost,
            "record": record,
            "at": timestamp(at),
        }
        token = self._executor_token or self._token
        await self.channel.post("DecisionService/ReportOutcome", token, message, read_outcome)

    async def get_review(self, review_id: str, *, wait: float = 0) -> ReviewStatus:
        """Return where a case stands, after waiting up to `wait` seconds while it is open."""
        now = asyncio.get_running_loop().time
        deadline = now() + wait
        while True:
            long_poll = max(0, min(deadline - now(), _MAX_LONG_POLL))
            message = {"review_id": review_id, "wait": duration(long_poll)}
            status = await self.channel.post("ReviewService/GetReview", self._token, message, read_review, long_poll)
            if status != "OPEN" or now() >= deadline:
                return status
            await asyncio.sleep(min(0.1, deadline - now()))  # a server that is stopping answers at once

    async def create_task(
        self,
        *,
        principal: str = "",
        actions: Sequence[str] = (),
        effects: Sequence[str] = (),
        entities: Sequence[str] = (),
        task: str = "",
        ttl: float | None = None,
        dry_run: bool = False,
    ) -> TaskCredential:
        """Make a short-lived token for one task and principal, with no more than this client's own rights."""
        message = {
            "task": task,
            "principal": principal,
            "actions": actions,
            "effects": effects,
            "entities": entities,
            "ttl": duration(ttl),
            "dry_run": dry_run,
        }
        return await self.channel.post("AccessService/CreateTaskCredential", self._token, message, TaskCredential._read)

    async def revoke_task(self, credential: TaskCredential) -> None:
        """End a task credential, those that were made from it, and their unspent permits."""
        await self.channel.post("AccessService/RevokeGrant", self._token, {"id": credential.id}, _read_revision)

    async def load_event(self, map: str, payload: Json | list[Any], *, source: str = "") -> Load:
        """Load one payload through a map. The client's token must be an ingester's."""
        message = {"map": map, "payload_json": text_of(payload, "payload"), "source": source}
        return await self.channel.post("GraphService/LoadEvent", self._token, message, Load._read)

    async def close(self) -> None:
        """Close the connections. A later call opens another."""
        await self.channel.close()


def _read_revision(message: object) -> int:
    return int(get_field(message, "revision", ""))


def _batch_reader(count: int) -> Callable[[object], list[Decision | Failure]]:
    read_decision = Decision._reader()

    def result(message: object) -> Decision | Failure:
        failure: object = get_field(message, "failure", {})
        if failure:
            return Failure(_CODES.get(get_field(failure, "code", 0), "UNKNOWN"), get_field(failure, "message", ""))
        return read_decision(get_field(message, "response", {}))

    def read(message: object) -> list[Decision | Failure]:
        if len(results := get_field(message, "results", list[object]())) != count:
            raise ValueError(f"{count} requests have {len(results)} results")
        return [result(r) for r in results]

    return read
