"""What can go wrong, in the words that a model is given."""

from precept._messages import Decision

_MAX_REASONS = 3  # keeps a refusal short; the decisive ones come first


class PreceptError(Exception):
    """The base of this package's errors."""


class ApiError(PreceptError):
    """A call got no usable answer. `code` is the server's, else UNAVAILABLE, DEADLINE_EXCEEDED or UNKNOWN."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


class Refusal(PreceptError):
    """The tool did not run. The error's text is meant for the model."""

    def __init__(self, action: str, decision: Decision | None = None, cause: str = "") -> None:
        super().__init__(action, decision, cause)
        self.action, self.cause = action, cause
        self.verdict = None if decision is None else decision.verdict
        self.reasons = () if decision is None else decision.reasons
        self.decision_id = "" if decision is None else decision.id
        self.review_id = "" if decision is None else decision.review_id

    def _reasons_text(self) -> str:
        for_model = [r for r in self.reasons if not r.confirm or r.needs_facts]  # the others are the customer's
        sentences = [text for r in for_model[:_MAX_REASONS] for text in (r.message, r.remedy) if text]
        if any(r.retryable for r in self.reasons):
            sentences.append("It may be worth trying again.")
        return " ".join(dict.fromkeys(sentences))


class Denied(Refusal):
    """The verdict was DENY."""

    def __str__(self) -> str:
        return f"Precept denied {self.action}: {self._reasons_text()}"


class NeedsReview(Refusal):
    """The verdict was REVIEW. One that came at redemption opens no case, and has no `review_id`."""

    def __str__(self) -> str:
        case = f" (review {self.review_id})" if self.review_id else ", so call it again to ask for one"
        return f"{self.action} needs a person's approval{case}: {self._reasons_text()}"


class NeedsConfirmation(NeedsReview):
    """The verdict was a REVIEW that the customer must confirm, and they have not been asked."""

    def __str__(self) -> str:
        case = ", so call it again to ask for one."
        if self.review_id:
            case = f" (review {self.review_id}): This host cannot ask for it."
        return f"{self.action} needs the customer's confirmation{case} {self._reasons_text()}".rstrip()


class Declined(Denied):
    """The customer said no."""

    def __init__(self, action: str, decision: Decision | None = None, cause: str = "") -> None:
        super().__init__(action, decision, cause)
        self.verdict, self.review_id = "DENY", ""

    def __str__(self) -> str:
        return f"The customer declined, so {self.action} did not run."


class Undecided(Refusal):
    """There was no verdict, a live source gave no answer, or there was an ALLOW whose terms could not be met."""

    def __str__(self) -> str:
        return f"Precept could not decide, so {self.action} did not run: {self.cause}"


class MayHaveRun(Refusal):
    """The same call was allowed before, and may have acted."""

    def __str__(self) -> str:
        return (
            f"This call of {self.action} was allowed before, so it may have run. "
            "It was not run again; check what it did before you make a new call."
        )


class Withheld(PreceptError):
    """The tool ran, but an obligation could not be met on its result."""

    def __init__(self, action: str, obligation: str) -> None:
        super().__init__(action, obligation)
        self.action, self.obligation = action, obligation

    def __str__(self) -> str:
        return f"{self.action} ran, but its result is withheld: the obligation {self.obligation} could not be met"


class NoEffect(PreceptError):
    """For a tool to raise when it failed and surely changed nothing. Its ALLOW then stops counting."""

    _reported = False  # it holds only for the innermost guarded tool, and not for a tool that called that one
