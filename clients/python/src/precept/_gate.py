"""Every step between a call and its tool. The decorator and the adapters only hand it their calls."""

import dataclasses
import logging
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar

from precept._api import Api
from precept._call import Call
from precept._errors import (
    ApiError,
    Declined,
    Denied,
    MayHaveRun,
    NeedsConfirmation,
    NeedsReview,
    NoEffect,
    Refusal,
    Undecided,
    Withheld,
)
from precept._messages import Confirmation, Decision, OutcomeStatus, Request
from precept._modes import Mode
from precept._obligations import Handler
from precept._recent import Recent
from precept._record import is_id, record_in
from precept._values import digest

T = TypeVar("T")

_log = logging.getLogger("precept")
_running_allow: ContextVar[str] = ContextVar("precept_decision_id", default="")

_MAX_CONFIRMATIONS = 3  # of one call, where a change of the facts voids each yes

TOO_LATE = "its ALLOW ran out before it could start; call it again"


def decision_id() -> str:
    """Return the id of the ALLOW under which the calling tool runs. Outside a guarded tool, return ""."""
    return _running_allow.get()


class GuardOptions(TypedDict, total=False):
    """What `guard` and both adapters take. Around an async tool, a callback may be async too."""

    principal: str | Callable[[Call], str | Awaitable[str]]
    """Whom the agent acts for. The default is the credential's."""
    ask_customer: Callable[[Confirmation, Call], bool | Awaitable[bool]]
    """Shows a confirmation's text to its principal. True is a yes, and False a no. Nothing else is an answer."""
    wait: float
    """How many seconds to wait for a review. The default is none."""
    refresh: Callable[[Call], object]
    """Brings Precept's facts up to date before it is asked. If it raises, the tool does not run."""
    obligations: Mapping[str, Handler]
    """A handler for each obligation that the host can meet, by name."""
    cost: Callable[[Call, Any], str | Awaitable[str | None] | None]
    """Tells from the result what the call cost, such as "0.0042 USD"."""
    record: Callable[[Call, Any], str | Awaitable[str | None] | None]
    """Tells from the result the id of the record that the call produced. The default is the schema's `record`."""


@dataclass(frozen=True)
class Result:
    """What a tool returned."""

    value: Any
    done: bool = True  # False where a framework made an answer of the tool's exception
    sealed: bool = False  # it is an order to the framework, such as a Command, and no handler can read it
    other_forms: tuple[object, ...] = ()  # of the value, such as the object that a framework has made text of

    def record_at(self, path: str) -> str:
        return next(filter(None, (record_in(form, path) for form in (self.value, *self.other_forms))), "")


def _why_source_failed(decision: Decision) -> str:
    """Return the message of a REVIEW that a live source's failure gave, or else nothing."""
    messages = (reason.message for reason in decision.reasons if reason.code == "SOURCE_UNAVAILABLE")
    return next(messages, "") if decision.verdict == "REVIEW" else ""


def _needs_review(action: str, review: Decision) -> NeedsReview:
    return (NeedsConfirmation if review.needs_confirmation else NeedsReview)(action, review)


def _for_reviewers(confirmed: Decision) -> Decision:
    return dataclasses.replace(confirmed, reasons=tuple(r for r in confirmed.reasons if not r.confirm))


class Gate:
    """What the calls of one guard share: its options, and the cases that they are waiting on."""

    def __init__(self, api: Api, options: GuardOptions) -> None:
        if unknown := sorted(options.keys() - GuardOptions.__optional_keys__):
            raise TypeError(f"there is no option {unknown[0]}; there are {', '.join(GuardOptions.__annotations__)}")
        for name, handler in options.get("obligations", {}).items():
            if not isinstance(handler, Handler):
                raise TypeError(f"the obligation {name} needs a precept.Handler, such as Handler(after=function)")
        self.api, self.options = api, options
        self.reviews_by_request: Recent[Decision] = Recent()  # offered when the same is asked again
        self.paused_by_call: Recent[Decision] = Recent()  # offered when that call resumes

    async def open(self, mode: Mode, call: Call, *, keyed: bool = True) -> "GuardedCall":
        """Start a call, and find its principal. With `keyed`, a call whose id comes again gets the same decision."""
        principal = self.options.get("principal", "")
        if callable(principal):
            principal = await _call_back(mode, call, "its principal is not known", principal, call)
            if not isinstance(principal, str) or not principal:
                raise Undecided(call.action, cause="its principal is not known")
        return GuardedCall(self, mode, dataclasses.replace(call, principal=principal), keyed)


class GuardedCall:
    """One call that a Gate guards: `authorize`, then `run`. Both raise a Refusal where the tool does not run."""

    def __init__(self, gate: Gate, mode: Mode, call: Call, keyed: bool) -> None:
        self._gate, self._api, self._options = gate, gate.api, gate.options
        self._mode, self.call = mode, call
        self._handlers = gate.options.get("obligations", {})
        # A replay with the same key gets the same ALLOW, counted once. It runs only if it can spend the permit or,
        # where nobody redeems, if the ALLOW first went to this attempt.
        self._key, self._attempt_id = (call._key, uuid.uuid4().hex) if call.id and keyed else ("", "")

    async def authorize(self, pause: Callable[[NeedsReview], bool] | None = None) -> Decision:
        """Return an ALLOW. `pause` suspends the run at a REVIEW and, once resumed, says whether to go on."""
        gate, call = self._gate, self.call
        decision = gate.paused_by_call.pop(call._key) if pause else None
        if decision is None:
            earlier = gate.reviews_by_request.get(call._request_key)
            decision = await self._ask("" if earlier is None else earlier.review_id)
        if decision.verdict == "REVIEW" and pause and decision.repeated and await self._is_used(decision):
            decision = await self._ask(decision.review_id)  # a replay, for which nobody need be asked again
        if decision.verdict == "REVIEW" and pause:
            gate.paused_by_call.put(call._key, decision)
            should_continue = pause(_needs_review(call.action, decision))
            gate.paused_by_call.pop(call._key)
            if not should_continue:
                raise Undecided(call.action, decision, "it was called off while it waited for review")
            decision = await self._ask(decision.review_id)
        elif decision.verdict == "REVIEW":
            decision = await self._wait(decision)
        if not decision.allowed:
            raise self._refusal(decision)
        if decision.attempt_id != self._attempt_id and not (self._api.executes and decision.permit):
            raise MayHaveRun(call.action, decision)
        return decision

    async def run(self, allow: Decision, tool: Callable[[], Awaitable[Result]]) -> Any:
        """Redeem an ALLOW, run the tool under its obligations, and report the outcome."""
        redeemed = await self._redeem(allow)
        try:
            await self._run_before_handlers(redeemed)
            if allow._is_too_late:
                raise Undecided(self.call.action, allow, TOO_LATE)
        except Refusal:
            await self._report(allow, "FAILED")
            raise
        outer = _running_allow.set(allow.id)
        try:
            result = await tool()
        except NoEffect as error:
            if not error._reported:
                error._reported = True
                await self._report(allow, "FAILED")
            raise
        finally:
            _running_allow.reset(outer)
        details = await self._outcome_details(allow, result) if result.done else {}
        try:
            return await self._run_after_handlers(redeemed, result)
        finally:
            if result.done:
                await self._report(allow, "SUCCEEDED", **details)

    async def _ask(self, review_id: str) -> Decision:
        """Ask for a verdict, and again after each yes. A confirmed REVIEW keeps only its reasons for reviewers."""
        decision = await self._validate(review_id)
        if (ask_customer := self._options.get("ask_customer")) is None:
            is_earlier_case = decision.needs_confirmation and (decision.repeated or decision.review_id == review_id)
            return _for_reviewers(decision) if is_earlier_case and await self._is_confirmed(decision) else decision
        rounds = 0
        while decision.needs_confirmation:
            if rounds == _MAX_CONFIRMATIONS:
                raise Undecided(self.call.action, decision, "what the customer must confirm keeps changing")
            rounds += 1
            confirmation = await self._confirm(decision, ask_customer)
            if confirmation.status == "OPEN" and confirmation.answered:
                return _for_reviewers(decision)
            decision = await self._validate(decision.review_id)
        return decision

    async def _is_confirmed(self, review: Decision) -> bool:
        """Say whether the host has relayed an answer between two calls. That changes only the refusal's text."""
        try:
            return (await self._mode.request(self._api.get_confirmation(review.review_id))).answered
        except ApiError:
            return False

    async def _confirm(self, review: Decision, ask_customer: Callable[[Confirmation, Call], object]) -> Confirmation:
        """Put a case to the customer, unless it is answered or over, and return how it then stands."""
        call = self.call
        try:
            shown = await self._mode.request(self._api.get_confirmation(review.review_id))
        except ApiError as error:
            raise Undecided(call.action, review, f"the customer could not be asked: {error}") from error
        if shown.answered or shown.status != "OPEN":
            return shown
        yes = await _call_back(self._mode, call, "the customer gave no answer", ask_customer, shown, call)
        if not isinstance(yes, bool):
            raise Undecided(call.action, review, "the customer gave no answer (ask_customer must return a bool)")
        try:
            shown = await self._mode.request(self._api.confirm_review(shown, yes))
        except ApiError as error:
            if not yes:
                _log.warning("Precept was not told that the customer declined %r: %r", shown.review_id, error.message)
            elif error.code != "FAILED_PRECONDITION":  # else the case ended meanwhile, and the next verdict says how
                raise Undecided(call.action, review, f"the customer's yes could not be relayed: {error}") from error
        if not yes:  # Precept is not asked again, since the rules may by now allow the call by themselves
            raise Declined(call.action, review)
        return shown

    async def _validate(self, review_id: str) -> Decision:
        call = self.call
        if refresh := self._options.get("refresh"):
            await _call_back(self._mode, call, "the facts could not be refreshed", refresh, call)
        request = Request(
            call.action,
            call.args_json,
            principal=call.principal,
            idempotency_key=self._key,
            attempt_id=self._attempt_id,
            review_id=review_id,
            want_permit=self._api.executes,
        )
        try:
            decision = await self._mode.request(self._api.decide(request))
        except ApiError as error:
            if error.code == "NOT_FOUND":  # the server no longer has the case
                self._gate.reviews_by_request.pop(call._request_key)
            raise Undecided(call.action, cause=error.message) from error
        if _why_source_failed(decision):  # nobody can approve its case, and the one that was offered may still be good
            raise self._refusal(decision)
        if decision.verdict == "REVIEW":
            self._gate.reviews_by_request.put(call._request_key, decision)
        else:
            self._gate.reviews_by_request.pop(call._request_key)
        return decision

    async def _is_used(self, review: Decision) -> bool:
        return await self._request(self._api.get_review(review.review_id)) in ("USED", "RAN")

    async def _wait(self, decision: Decision) -> Decision:
        """Follow a REVIEW for as long as the host allows. With a key it may be an old answer, so look at least once."""
        wait = self._options.get("wait", 0)
        deadline = time.monotonic() + wait
        while decision.verdict == "REVIEW" and (wait or self._key):
            status = await self._request(self._api.get_review(decision.review_id, wait=deadline - time.monotonic()))
            if status in ("OPEN", "NEEDS_FACTS"):
                break
            decision = await self._ask(decision.review_id)
            if time.monotonic() >= deadline:
                break
        return decision

    async def _redeem(self, allow: Decision) -> Decision:
        """Return the ALLOW whose obligations hold. From then on, nobody else can run the action on it."""
        call = self.call
        if not self._api.executes and allow.redeem_required:
            raise Undecided(call.action, allow, "its permit must be redeemed; set PRECEPT_EXECUTOR_TOKEN")
        if not self._api.executes:
            return allow
        try:
            if not self._key:
                self._check_handlers(allow)
            if not allow.permit:
                raise Undecided(call.action, allow, "the ALLOW came without its permit")
            redeemed = await self._request(self._api.redeem(allow.permit, call.action, call.args_json))
        except Refusal as refusal:
            if self._key and allow.repeated:
                raise MayHaveRun(call.action, allow) from refusal
            await self._release(allow)
            raise
        if not redeemed.allowed:
            if any(reason.code in ("PERMIT_REFUSED", "NOT_GRANTED") for reason in redeemed.reasons):
                await self._release(allow)  # the server has released it after any other refusal
            raise self._refusal(redeemed)
        return redeemed

    async def _release(self, unspent: Decision) -> None:
        """Stop an ALLOW from counting, unless it has a key: then it may be an earlier attempt's, which ran."""
        if not self._key:
            await self._report(unspent, "FAILED")

    def _check_handlers(self, allow: Decision) -> None:
        for obligation in allow.obligations:
            if obligation.name not in self._handlers:
                raise Undecided(self.call.action, allow, f"nothing here meets the obligation {obligation.name}")

    async def _run_before_handlers(self, allow: Decision) -> None:
        self._check_handlers(allow)
        for obligation in allow.obligations:
            unmet = f"the obligation {obligation.name} could not be met"
            before = self._handlers[obligation.name].before
            if before and await _call_back(self._mode, self.call, unmet, before, obligation.value, self.call) is False:
                raise Undecided(self.call.action, allow, unmet)

    async def _run_after_handlers(self, allow: Decision, result: Result) -> Any:
        value = result.value
        for obligation in allow.obligations:
            if after := self._handlers[obligation.name].after:
                if result.sealed:
                    raise Withheld(self.call.action, obligation.name)
                try:
                    value = await self._mode.call(after, obligation.value, value)
                except Exception as error:
                    raise Withheld(self.call.action, obligation.name) from error
        return value

    async def _outcome_details(self, allow: Decision, result: Result) -> dict[str, str]:
        """Return an outcome's digest, cost and record. Errors are only logged, so that none hides the result."""
        details: dict[str, str] = {}
        if not self._api.executes:
            return details
        getters = [
            ("result_digest", lambda _, value: digest(value)),
            ("cost", self._options.get("cost")),
            ("record", self._options.get("record")),
            ("record", (lambda *_: result.record_at(allow.record_path)) if allow.record_path else None),
        ]
        for name, get_detail in getters:
            if name in details or not get_detail:
                continue
            try:
                if detail := await self._mode.call(get_detail, self.call, result.value):
                    details[name] = str(detail)
            except Exception:
                _log.exception("the outcome of %s will lack its %s", self.call.action, name)
        return details

    async def _report(
        self, allow: Decision, status: OutcomeStatus, result_digest: str = "", cost: str = "", record: str = ""
    ) -> None:
        if not self._api.executes:
            return
        if record and not is_id(record):
            _log.warning("the outcome of decision %r will lack its record, which is not an id", allow.id)
            record = ""
        try:
            await self._mode.request(
                self._api.report_outcome(allow.id, status, result_digest=result_digest, cost=cost, record=record)
            )
        except ApiError as error:
            _log.warning("decision %r could not be reported as %s: %r", allow.id, status, error.message)
            if error.code == "INVALID_ARGUMENT" and cost:
                await self._report(allow, status, result_digest, record=record)

    async def _request(self, request: Coroutine[Any, Any, T]) -> T:
        try:
            return await self._mode.request(request)
        except ApiError as error:
            raise Undecided(self.call.action, cause=error.message) from error

    def _refusal(self, decision: Decision) -> Refusal:
        if decision.dry_run:
            return Undecided(self.call.action, decision, "the answer was that of a dry run")
        if why := _why_source_failed(decision):
            return Undecided(self.call.action, decision, f"{why} It may be worth trying again.")
        if self._key and any(reason.code == "PERMIT_REFUSED" for reason in decision.reasons):
            return MayHaveRun(self.call.action, decision)  # an earlier attempt may have spent it
        return (_needs_review if decision.verdict == "REVIEW" else Denied)(self.call.action, decision)


async def _call_back(mode: Mode, call: Call, failure: str, callback: Callable[..., Any], *args: object) -> Any:
    """Run one of the host's callbacks before the tool. Its exception's text goes to the log, and not to the model."""
    try:
        return await mode.call(callback, *args)
    except Exception as error:
        _log.warning("%s did not run: %s", call.action, failure, exc_info=True)
        raise Undecided(call.action, cause=f"{failure} ({type(error).__name__})") from error
