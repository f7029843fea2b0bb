"""Puts Precept in front of an agent's tools. The adapters are `precept.openai_agents` and `precept.langchain`."""

from precept._call import Call
from precept._client import AsyncClient, Client
from precept._errors import (
    ApiError,
    Declined,
    Denied,
    MayHaveRun,
    NeedsConfirmation,
    NeedsReview,
    NoEffect,
    PreceptError,
    Refusal,
    Undecided,
    Withheld,
)
from precept._gate import GuardOptions, decision_id
from precept._messages import (
    Confirmation,
    Decision,
    Failure,
    Forecast,
    Load,
    Obligation,
    Option,
    OptionsPage,
    Range,
    Reason,
    Request,
    Step,
    TaskCredential,
)
from precept._obligations import Handler, redact

__all__ = [
    "ApiError",
    "AsyncClient",
    "Call",
    "Client",
    "Confirmation",
    "Decision",
    "Declined",
    "Denied",
    "Failure",
    "Forecast",
    "GuardOptions",
    "Handler",
    "Load",
    "MayHaveRun",
    "NeedsConfirmation",
    "NeedsReview",
    "NoEffect",
    "Obligation",
    "Option",
    "OptionsPage",
    "PreceptError",
    "Range",
    "Reason",
    "Refusal",
    "Request",
    "Step",
    "TaskCredential",
    "Undecided",
    "Withheld",
    "decision_id",
    "redact",
]
