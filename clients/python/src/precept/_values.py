"""Python values as the JSON that Precept reads, and back."""

import dataclasses
import hashlib
import json
import math
import sys
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

_MAX_DEPTH = 64
_MAX_EXPONENT = 100


def to_plain(value: object, where: str, depth: int = 0) -> Any:
    """Copy a value into JSON's types. A ValueError names the part that has no such form."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"{where.partition('.')[0].partition('[')[0]} is nested more than {_MAX_DEPTH} deep")
    pydantic = sys.modules.get("pydantic")  # no value is one of its own unless the host has imported it
    match value:
        case Enum():
            return to_plain(value.value, where, depth + 1)
        case None | bool() | int() | str():
            return value
        case float() if math.isfinite(value):
            return value
        case Decimal() if value.is_finite() and abs(value.adjusted()) <= _MAX_EXPONENT:
            return format(value, "f")
        case float() | Decimal():
            raise ValueError(f"{where} is a number out of range")
        case date():
            return value.isoformat()
        case timedelta():
            return f"{Decimal(value // timedelta(microseconds=1)) / 1_000_000:f}s"
        case UUID() | PurePath():
            return str(value)
        case Mapping() if all(isinstance(key, str) for key in value):
            return {key: to_plain(item, f"{where}.{key}", depth + 1) for key, item in value.items()}
        case Mapping():
            raise ValueError(f"{where} has a key that is not a string")
        case list() | tuple():
            return [to_plain(item, f"{where}[{i}]", depth + 1) for i, item in enumerate(value)]
        case set() | frozenset():
            return sorted(to_plain(list(value), where, depth), key=repr)
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return to_plain({f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, where, depth)
        case _ if pydantic and isinstance(value, pydantic.AnyUrl):
            return str(value)
        case _ if pydantic and isinstance(value, pydantic.RootModel):
            return to_plain(value.root, where, depth + 1)
        case _ if pydantic and isinstance(value, pydantic.BaseModel):
            return to_plain(_fields_of(value), where, depth)
    raise ValueError(f"{where} is a {type(value).__name__}, which has no form in JSON")


def _fields_of(model: Any) -> dict[str, Any]:
    """Return what a tool would read from a pydantic model, which its serializers could hide or change."""
    fields = {
        field.alias or name: getattr(model, name)
        for name, field in type(model).model_fields.items()
        if name in model.model_fields_set or getattr(model, name) is not None
    }
    return {**(model.model_extra or {}), **fields}


def encode(value: object, where: str) -> str:
    """Return a value as JSON text, the same for equal values."""
    return json.dumps(to_plain(value, where), sort_keys=True, separators=(",", ":"))


def decode(text: str | bytes) -> Any:
    """Read JSON with every digit kept. A repeated key is a ValueError, like any other mistake."""
    try:
        return json.loads(text, parse_float=Decimal, parse_constant=_no_constant, object_pairs_hook=_no_repeats)
    except (RecursionError, ArithmeticError):
        raise ValueError("the JSON is too deep, or has a number out of range") from None


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def digest(value: object) -> str:
    """Return the SHA-256 of bytes, of a string's UTF-8, or of another value's JSON or else its repr."""
    if not isinstance(value, str | bytes):
        try:
            value = encode(value, "value")
        except ValueError:
            value = repr(value)
    data = value.encode(errors="backslashreplace") if isinstance(value, str) else value
    return "sha256:" + hashlib.sha256(data).hexdigest()
