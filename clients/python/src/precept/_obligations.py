"""How a host meets obligations, and the one handler that comes built in."""

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from precept._call import Call
from precept._values import decode, to_plain

_QUOTED_KEY = re.compile(r"""["']([^"'\\]{1,200})\\*["']\s*:""")  # in text that is nearly JSON, such as lines of it


@dataclasses.dataclass(frozen=True, kw_only=True)
class Handler:
    """Meets one obligation. Each part is given the obligation's value, and raises if it cannot meet it."""

    before: Callable[[Any, Call], object] | None = None
    """Acts before the tool runs. If it raises, or returns False, the tool does not run."""
    after: Callable[[Any, Any], Any] | None = None
    """Takes the result, and returns what to hand on in its place. If it raises, the result is withheld."""

    def __post_init__(self) -> None:
        if self.before is None and self.after is None:
            raise ValueError("this Handler would meet nothing; give it before, after or both")


def _check_fields(fields: object, _: Call) -> None:
    if not isinstance(fields, list) or not all(isinstance(field, str) for field in fields):
        raise ValueError("the value of redact is not a list of names")


def _redact(fields: list[str], result: object) -> Any:
    hidden = {_fold(name) for field in fields for name in (field, field.rpartition(".")[2])}
    return _records_without(hidden, result) if hidden else result


def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


def _records_without(hidden: set[str], result: object) -> Any:
    """Redact records, or their JSON text. Refuse anything else, where a field cannot be found by its name."""
    if isinstance(result, str):
        return _to_json(_records_without(hidden, decode(result)))
    redacted = _without(hidden, result)
    if result is not None and not all(
        isinstance(r, dict) for r in (redacted if isinstance(redacted, list) else [redacted])
    ):
        raise ValueError("the result is not a record or a list of records")
    return redacted


def _without(hidden: set[str], value: object) -> Any:
    match value:
        case {"type": "text", "text": str(text), **rest}:  # a content block, as MCP tools return
            return {"type": "text", "text": _records_without(hidden, text), **_without(hidden, rest)}
        case Mapping():
            return {key: _without(hidden, item) for key, item in value.items() if _fold(str(key)) not in hidden}
        case tuple() if hasattr(value, "_asdict"):
            return _without(hidden, value._asdict())
        case list() | tuple() | set() | frozenset():
            return [_without(hidden, item) for item in value]
        case str():
            return _text_without(hidden, value)
        case _ if hasattr(value, "model_dump"):
            return _without(hidden, value.model_dump())
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return _without(hidden, dataclasses.asdict(value))
    to_plain(value, "the result")  # any other object could hold the field out of sight
    return value


def _text_without(hidden: set[str], text: str) -> str:
    if text.lstrip().startswith(("{", "[", '"')):
        try:
            inner = decode(text)
        except json.JSONDecodeError:
            pass
        else:
            return _to_json(_without(hidden, inner))
    if any(_fold(key) in hidden for key in _QUOTED_KEY.findall(text)):
        raise ValueError("a field is in text that is not JSON")
    return text


def _to_json(value: object) -> str:
    """Write decoded JSON again, with each number's digits."""
    match value:
        case dict():
            return "{" + ", ".join(f"{_to_json(key)}: {_to_json(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_to_json, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


redact = Handler(before=_check_fields, after=_redact)
"""Removes the listed fields from a result, at any depth. "Account.bank_details" removes the key bank_details too."""
