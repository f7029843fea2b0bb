"""The id of the record that a tool made, found in its result by the schema's `record` path."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from uuid import UUID

_MAX_ID_BYTES = 512
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def record_in(result: object, path: str) -> str:
    """Return the id at a path such as "data.0.id", or "" if there is none that Precept would take."""
    keys, result = path.split("."), _parsed(result)
    if ids := _ids_in_blocks(result, keys):
        return _only(ids)
    if (found := _id_at(result, keys)) or _member(result, "isError") is True:
        return found
    return (
        _id_at(_member(result, "structuredContent"), keys)
        or _id_at(_member(result, "structured_content"), keys)
        or _only(_ids_in_blocks(_member(result, "content"), keys))
    )


def is_id(text: str) -> bool:
    """Say whether Precept takes a text as a record."""
    return not _UNPRINTABLE.search(text) and text == text.strip() and 0 < len(text.encode()) <= _MAX_ID_BYTES


def _ids_in_blocks(content: object, keys: list[str]) -> set[str]:
    """Look in the JSON of a block of text content, as MCP tools return, or of a list of blocks."""
    blocks = content if isinstance(content, list) else [content]
    return {_id_at(_member(block, "text"), keys) for block in blocks if _member(block, "type") == "text"} - {""}


def _only(ids: set[str]) -> str:
    return next(iter(ids)) if len(ids) == 1 else ""


def _id_at(value: object, keys: list[str]) -> str:
    for key in keys:
        value = _member(_parsed(value), key)
    text = _text_of(value)
    return text if is_id(text) else ""


def _text_of(value: object) -> str:
    """Return a string, or the digits of a whole number. A float of 2^53 or more may have lost some."""
    match value:
        case Enum():
            return _text_of(value.value)
        case bool():
            return ""
        case str() | int() | UUID():
            return str(value)
        case Decimal() if value.as_tuple().exponent == 0:
            return str(value)
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
    return ""


def _parsed(value: object) -> object:
    """Return what a string or bytes hold as JSON, or None if they hold none. Any other value stays as it is."""
    if not isinstance(value, str | bytes | bytearray):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return None


def _member(parent: object, key: str) -> object:
    """Return a mapping's or a list's item, or an object's attribute, or None."""
    if isinstance(parent, Mapping):
        return parent.get(key)
    if isinstance(parent, list | tuple) and re.fullmatch("[0-9]{1,9}", key):
        return parent[int(key)] if int(key) < len(parent) else None
    fields = getattr(type(parent), "model_fields", {})  # of a pydantic model
    if getattr(type(parent), "__pydantic_root_model__", False):
        return _member(vars(parent)["root"], key)
    name = next((name for name, field in fields.items() if key in (field.alias, field.serialization_alias)), key)
    try:
        return getattr(parent, name)
    except (AttributeError, KeyError):  # some SDKs' objects raise the latter
        return None
