"""What is sent to Precept and what comes back. An answer of the wrong shape is a ValueError."""

import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self, TypeVar, cast, get_args

from precept._values import decode, encode

Verdict = Literal["ALLOW", "DENY", "REVIEW"]
ReviewStatus = Literal["OPEN", "APPROVED", "REJECTED", "EXPIRED", "USED", "NEEDS_FACTS", "RAN"]
Outlook = Literal["OPEN", "NEEDS_REVIEW", "CLOSED", "DEPENDS"]
OutcomeStatus = Literal["SUCCEEDED", "FAILED", "UNDONE"]
Json = Mapping[str, Any] | str
"""An object, or its JSON text."""

T = TypeVar("T")


def get_field(message: object, name: str, empty: T) -> T:
    """Return a field that has the type of `empty`, which stands for one that is left out."""
    if not isinstance(message, dict):
        raise ValueError(f"no object holds {name}")
    value = message.get(name, empty)
    if type(value) is not type(empty):
        raise ValueError(f"{name} has the wrong type")
    return value


def _required(message: object, name: str) -> str:
    if value := get_field(message, name, ""):
        return value
    raise ValueError(f"{name} is missing")


def _enum(message: object, name: str, prefix: str, literal: object) -> Any:
    if (value := _required(message, name)) in [prefix + known for known in get_args(literal)]:
        return value.removeprefix(prefix)
    raise ValueError(f"the {name} is unknown")


def _texts(message: object, name: str) -> tuple[str, ...]:
    return tuple(map(str, get_field(message, name, list[object]())))


def text_of(value: Json | list[Any], where: str) -> str:
    return value if isinstance(value, str) else encode(value, where)


def duration(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:.3f}s"


def _read_duration(text: str) -> timedelta:
    if not re.fullmatch(r"-?[0-9]{1,10}(\.[0-9]+)?s", text):
        raise ValueError("a duration is not in seconds")
    return timedelta(seconds=float(text[:-1]))


def timestamp(at: datetime | None) -> str | None:
    if at is not None and at.utcoffset() is None:
        raise ValueError("at has no time zone; give it a tzinfo")
    return at.isoformat() if at else None


@dataclass(frozen=True)
class Request:
    """A proposed action. Without an `idempotency_key`, each sending has a random one."""

    action: str
    args: Json
    _: KW_ONLY
    principal: str = ""
    idempotency_key: str = ""
    attempt_id: str = ""
    review_id: str = ""
    want_permit: bool = False
    permit_ttl: float | None = None
    dry_run: bool = False
    at: datetime | None = None

    def _message(self) -> dict[str, Any]:
        return {
            "action": self.action,
            "args_json": text_of(self.args, "args"),
            "principal": self.principal,
            "idempotency_key": self.idempotency_key or uuid.uuid4().hex,
            "attempt_id": self.attempt_id,
            "review_id": self.review_id,
            "want_permit": self.want_permit,
            "permit_ttl": duration(self.permit_ttl),
            "dry_run": self.dry_run,
            "at": timestamp(self.at),
            "omit_trace": True,
        }


@dataclass(frozen=True)
class Reason:
    """One thing that stands against an action. Its `code` is such as "RULE_FAILED"."""

    code: str
    message: str
    rule: str = ""
    remedy: str = ""
    retryable: bool = False
    floor: bool = False
    approvers: str = ""
    needs_facts: bool = False
    confirm: bool = False
    """The principal must confirm it, and no reviewer can in their place."""

    @classmethod
    def _read(cls, message: object) -> Self:
        return cls(
            code=get_field(message, "code", "").removeprefix("REASON_CODE_"),
            message=get_field(message, "message", ""),
            rule=get_field(message, "rule", ""),
            remedy=get_field(message, "remedy", ""),
            retryable=get_field(message, "retryable", False),
            floor=get_field(message, "floor", False),
            approvers=get_field(message, "approvers", ""),
            needs_facts=get_field(message, "needs_facts", False),
            confirm=get_field(message, "confirm", False),
        )


def read_reasons(message: object) -> tuple[Reason, ...]:
    return tuple(map(Reason._read, get_field(message, "reasons", list[object]())))


@dataclass(frozen=True)
class Obligation:
    """What whoever acts on an ALLOW must do. A number with a fraction in its `value` is a Decimal."""

    name: str
    value: Any
    rule: str = ""

    @classmethod
    def _read(cls, message: object) -> Self:
        return cls(_required(message, "name"), decode(_required(message, "value_json")), get_field(message, "rule", ""))


@dataclass(frozen=True)
class Decision:
    """The answer to a request, or to the redemption of a permit."""

    id: str
    verdict: Verdict
    reasons: tuple[Reason, ...] = ()
    obligations: tuple[Obligation, ...] = ()
    review_id: str = ""
    permit: str = field(default="", repr=False)
    redeem_required: bool = False
    dry_run: bool = False
    repeated: bool = False
    """The idempotency key has had this answer before. After such an ALLOW the action may have run."""
    attempt_id: str = ""
    """The `attempt_id` of the request that first got this answer."""
    record_path: str = ""
    """Where the tool's result has the id to report as the outcome's record, such as "refund.id"."""
    start_by: datetime | None = None
    """The time, by this machine's clock, after which the action must not start."""

    @property
    def allowed(self) -> bool:
        """It is an ALLOW and no dry run. Whoever acts must still meet `obligations` and `redeem_required`."""
        return self.verdict == "ALLOW" and not self.dry_run

    def __bool__(self) -> bool:
        """Keep `if client.validate(...)` from taking a DENY for a yes."""
        return self.allowed

    @property
    def needs_confirmation(self) -> bool:
        """It is a REVIEW that waits for the customer. Where facts are missing, their yes would not help."""
        can_be_approved = self.verdict == "REVIEW" and not any(reason.needs_facts for reason in self.reasons)
        return can_be_approved and any(reason.confirm for reason in self.reasons)

    @property
    def _is_too_late(self) -> bool:
        return self.start_by is not None and datetime.now(UTC) > self.start_by

    @classmethod
    def _reader(cls) -> Callable[[object], Self]:
        """Return what reads the answer to a request that is about to be sent."""
        asked_at = datetime.now(UTC)
        return lambda message: cls._read(message, asked_at)

    @classmethod
    def _read(cls, message: object, asked_at: datetime) -> Self:
        execution: object = get_field(message, "execution", {})
        time_left = get_field(execution, "time_left", "")
        return cls(
            verdict=_enum(message, "verdict", "VERDICT_", Verdict),
            id=_required(message, "decision_id"),
            reasons=read_reasons(message),
            obligations=tuple(map(Obligation._read, get_field(message, "obligations", list[object]()))),
            review_id=get_field(message, "review_id", ""),
            permit=get_field(message, "permit", ""),
            redeem_required=get_field(message, "redeem_required", False),
            dry_run=get_field(message, "dry_run", False),
            repeated=get_field(message, "repeated", False),
            attempt_id=get_field(message, "attempt_id", ""),
            record_path=get_field(execution, "record_path", ""),
            start_by=asked_at + _read_duration(time_left) if time_left else None,
        )


@dataclass(frozen=True)
class Failure:
    """Why one request of a batch has no verdict. Like a Decision that allows nothing, it is false."""

    code: str
    message: str
    allowed: Literal[False] = False

    def __bool__(self) -> bool:
        return False


def read_review(message: object) -> ReviewStatus:
    return cast(ReviewStatus, _enum(get_field(message, "review", {}), "status", "REVIEW_STATUS_", ReviewStatus))


@dataclass(frozen=True)
class Confirmation:
    """What a rule with `else: confirm` asks the customer."""

    review_id: str
    principal: str
    """Who must be asked, such as "Customer/7"."""
    text: str = field(repr=False)
    """What to show them. It may hold personal values, so keep it from the model."""
    answered: bool = False
    status: ReviewStatus = "OPEN"
    """The case's. After a yes it is still OPEN if a reviewer must approve too."""

    @classmethod
    def _read(cls, message: object) -> Self:
        review: object = get_field(message, "review", {})
        asked: object = get_field(review, "confirmation", {})
        return cls(
            review_id=_required(review, "review_id"),
            principal=_required(asked, "principal"),
            text=_required(asked, "text"),
            answered=bool(get_field(asked, "answer", {})),
            status=read_review(message),
        )


@dataclass(frozen=True)
class Step:
    """One action of a plan."""

    action: str
    args: Json
    _: KW_ONLY
    principal: str = ""

    def _message(self) -> dict[str, Any]:
        args_json = text_of(self.args, "args")
        return {"action": self.action, "args_json": args_json, "principal": self.principal, "omit_trace": True}


@dataclass(frozen=True)
class Forecast:
    """What a step of a plan would get. It allows nothing, and so is false."""

    would_get: Verdict
    reasons: tuple[Reason, ...] = ()
    obligations: tuple[Obligation, ...] = ()
    allowed: Literal[False] = False

    def __bool__(self) -> bool:
        return False

    @classmethod
    def _read(cls, message: object) -> Self:
        obligations = tuple(map(Obligation._read, get_field(message, "obligations", list[object]())))
        return cls(_enum(message, "verdict", "VERDICT_", Verdict), read_reasons(message), obligations)


@dataclass(frozen=True)
class Range:
    """Some values of one argument that get one verdict."""

    arg: str
    verdict: Verdict
    up_to: str = ""
    """The greatest of them. They start just above the range before. It is empty where there is no end."""
    values: tuple[str, ...] = ()
    """For an enum, a bool or a text, the values themselves."""
    reasons: tuple[Reason, ...] = ()

    @classmethod
    def _read(cls, message: object) -> Self:
        return cls(
            arg=_required(message, "arg"),
            verdict=_enum(message, "verdict", "VERDICT_", Verdict),
            up_to=get_field(message, "up_to", ""),
            values=_texts(message, "values"),
            reasons=read_reasons(message),
        )


@dataclass(frozen=True)
class Option:
    """An action on some nodes, with what a request for it would get now. It allows nothing."""

    action: str
    args: Mapping[str, Any]
    outlook: Outlook
    text: str
    """All of it in one line, for a model."""
    ranges: tuple[Range, ...] = ()
    reasons: tuple[Reason, ...] = ()
    depends_on: tuple[str, ...] = ()

    @classmethod
    def _read(cls, message: object) -> Self:
        return cls(
            action=_required(message, "action"),
            args=get_field(message, "args", dict[str, Any]()),
            outlook=_enum(message, "outlook", "OUTLOOK_", Outlook),
            text=get_field(message, "text", ""),
            ranges=tuple(map(Range._read, get_field(message, "ranges", list[object]()))),
            reasons=read_reasons(message),
            depends_on=_texts(message, "depends_on"),
        )


@dataclass(frozen=True)
class OptionsPage:
    """Some options, in order of action and then of node. The last page has no `next_page_token`."""

    options: tuple[Option, ...]
    next_page_token: str = ""

    @classmethod
    def _read(cls, message: object) -> Self:
        options = tuple(map(Option._read, get_field(message, "options", list[object]())))
        return cls(options, get_field(message, "next_page_token", ""))


def read_outcome(message: object) -> None:
    _required(get_field(message, "outcome", {}), "status")


@dataclass(frozen=True)
class TaskCredential:
    """An agent's token for one task and one principal."""

    id: int
    task: str
    expires_at: datetime
    token: str = field(repr=False)

    @classmethod
    def _read(cls, message: object) -> Self:
        grant: object = get_field(message, "grant", {})
        expires_at = datetime.fromisoformat(_required(grant, "expires_at"))
        return cls(int(_required(grant, "id")), _required(grant, "task"), expires_at, _required(message, "token"))


@dataclass(frozen=True)
class Load:
    """What an event loaded: how many facts, and notes on what was skipped."""

    facts: int
    revision: int
    notes: tuple[str, ...]

    @classmethod
    def _read(cls, message: object) -> Self:
        load: object = get_field(message, "load", {})
        if not load:
            raise ValueError("load is missing")
        notes = _texts(load, "notes")
        return cls(int(get_field(load, "facts", "0")), int(get_field(load, "revision", "0")), notes)
