"""Puts Precept in front of an agent's tools. The adapters are `precept.openai_agents` and `precept.langchain`."""

from precept._call import Call
from precept._client import AsyncClient, Client
from precept._errors import (
    ApiError,
    Denied,
    MayHaveRun,
    NeedsReview,
    NoEffect,
    PreceptError,
    Refusal,
    Undecided,
    Withheld,
)
from precept._gate import GuardOptions, decision_id
from precept._messages import Decision, Failure, Load, Obligation, Reason, Request, TaskCredential
from precept._obligations import Handler, redact

__all__ = [
    "ApiError",
    "AsyncClient",
    "Call",
    "Client",
    "Decision",
    "Denied",
    "Failure",
    "GuardOptions",
    "Handler",
    "Load",
    "MayHaveRun",
    "NeedsReview",
    "NoEffect",
    "Obligation",
    "PreceptError",
    "Reason",
    "Refusal",
    "Request",
    "TaskCredential",
    "Undecided",
    "Withheld",
    "decision_id",
    "redact",
]
