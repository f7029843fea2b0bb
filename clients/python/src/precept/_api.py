"""Precept's methods, each written once. Both the blocking client and the async client wrap them."""

import asyncio
import uuid
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, TypeVar

from precept._channel import Channel
from precept._errors import ApiError
from precept._messages import (
    Confirmation,
    Decision,
    Failure,
    Forecast,
    Json,
    Load,
    OptionsPage,
    OutcomeStatus,
    Request,
    ReviewStatus,
    Step,
    TaskCredential,
    duration,
    get_field,
    read_outcome,
    read_review,
    text_of,
    timestamp,
)

T = TypeVar("T")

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
    def __init__(self, channel: Channel, token: str, executor_token: str, confirmer_token: str) -> None:
        self.channel = channel
        self._token, self._executor_token = token, executor_token
        self._confirmer_token = confirmer_token or executor_token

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
        read = _batch_reader(len(batch), Decision._reader())
        return await self.channel.post("DecisionService/ValidateActions", self._token, {"requests": batch}, read)

    async def validate_plan(self, steps: Iterable[Step]) -> list[Forecast | Failure]:
        """Judge up to 100 steps in order, each as if the allowed steps before it were done. It allows nothing."""
        plan = [step._message() for step in steps]
        read = _batch_reader(len(plan), Forecast._read)
        return await self.channel.post("DecisionService/ValidatePlan", self._token, {"requests": plan}, read)

    async def list_options(
        self,
        action: str = "",
        args: Json | None = None,
        *,
        principal: str = "",
        page_size: int = 0,
        page_token: str = "",
    ) -> OptionsPage:
        """Return a page of what is open for a principal now, perhaps of one action with some of its arguments."""
        message = {
            "principal": principal,
            "action": action,
            "args_json": text_of(args, "args") if args else "",
            "page_size": page_size,
            "page_token": page_token,
        }
        return await self.channel.post("DecisionService/ListOptions", self._token, message, OptionsPage._read)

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

    async def get_confirmation(self, review_id: str) -> Confirmation:
        """Return what a case's principal must confirm. It uses the confirmer's token."""
        return await self._as_confirmer("ReviewService/GetReview", {"review_id": review_id})

    async def confirm_review(self, shown: Confirmation, yes: bool) -> Confirmation:
        """Relay the principal's yes or no to the text that they were shown. It uses the confirmer's token."""
        if not isinstance(yes, bool):
            raise TypeError("the answer is neither True nor False; pass one of those")
        if not shown.text:  # the server would not compare it
            raise ValueError("the confirmation has no text; pass the one that get_confirmation returned")
        message = {"review_id": shown.review_id, "principal": shown.principal, "text": shown.text, "decline": not yes}
        return await self._as_confirmer("ReviewService/ConfirmReview", message)

    async def _as_confirmer(self, method: str, message: dict[str, Any]) -> Confirmation:
        if self._confirmer_token in ("", self._token):
            why = "there is no confirmer's token other than the agent's; set PRECEPT_CONFIRMER_TOKEN"
            raise ApiError("UNAUTHENTICATED", why)
        return await self.channel.post(method, self._confirmer_token, message, Confirmation._read)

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
        options: bool = False,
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
            "options": options,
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


def _batch_reader(count: int, read_response: Callable[[object], T]) -> Callable[[object], list[T | Failure]]:
    def result(message: object) -> T | Failure:
        failure: object = get_field(message, "failure", {})
        if failure:
            return Failure(_CODES.get(get_field(failure, "code", 0), "UNKNOWN"), get_field(failure, "message", ""))
        return read_response(get_field(message, "response", {}))

    def read(message: object) -> list[T | Failure]:
        if len(results := get_field(message, "results", list[object]())) != count:
            raise ValueError(f"{count} requests have {len(results)} results")
        return [result(r) for r in results]

    return read
