"""A framework's tool call as Precept must see it: with the defaults and conversions that the tool will get."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from precept._errors import Undecided
from precept._values import encode, to_plain

Schema = type[BaseModel] | Mapping[str, Any]
"""A tool's parameters: the model that its framework parses them with, or else their JSON Schema."""


def normalize_args(
    action: str, schema: Schema, raw_args: object, injected: Collection[str] = ()
) -> tuple[str, dict[str, Any]]:
    """Return the JSON to ask about, and a private copy of the arguments to hand to the framework."""
    try:
        if not isinstance(raw_args, dict):
            raise ValueError("its arguments are not an object")
        args = copy.deepcopy({name: value for name, value in raw_args.items() if name not in injected})
        if isinstance(schema, Mapping):
            args = _defaults(schema) | args
            return encode(args, "args"), args
        args_json = _parsed(schema, args, injected)
        if args_json != _parsed(schema, args, injected):  # the framework will parse them once more
            raise ValueError("a default or a validator of the tool gives another value each time; have it passed in")
        return args_json, args
    except ValidationError as error:
        mistakes = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        raise Undecided(action, cause=f"its arguments do not fit the tool: {mistakes}") from error
    except (ValueError, RecursionError) as error:
        raise Undecided(action, cause=str(error)) from error


def _defaults(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: copy.deepcopy(parameter["default"])
        for name, parameter in schema.get("properties", {}).items()
        if isinstance(parameter, Mapping) and parameter.get("default") is not None
    }


def _parsed(model: type[BaseModel], args: dict[str, Any], injected: Collection[str]) -> str:
    fields = to_plain(model.model_validate(copy.deepcopy(args)), "args")
    for name, field in model.model_fields.items():
        key = field.alias or name
        if name in injected or (field.default is None and fields.get(key) is None):  # the tool cannot tell it from none
            fields.pop(key, None)
    return encode(fields, "args")
