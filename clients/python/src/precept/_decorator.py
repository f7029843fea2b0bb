"""The `guard` decorator, which puts a Gate around a Python function."""

import copy
import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

from precept._call import Call
from precept._errors import Refusal, Undecided
from precept._gate import Gate, Result
from precept._modes import AWAITING, BLOCKING, Mode, is_async, refuse_awaitable, run_blocking
from precept._values import encode, to_plain


def guarded(
    tool: Callable[..., Any],
    gate: Gate,
    action: str,
    omit: Collection[str],
    on_refusal: Callable[[Refusal], Any] | None,
) -> Callable[..., Any]:
    if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
        raise TypeError(f"the tool for {action} is a generator, which would run after its guard; return a list")
    signature = inspect.signature(tool)
    if unknown := sorted(set(omit) - signature.parameters.keys()):
        raise TypeError(f"the tool for {action} has no parameter {unknown[0]}; give omit a list of its parameters")
    omitted = {*omit, *({"self", "cls"} & set(list(signature.parameters)[:1]))}

    async def guard_call(mode: Mode, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        bound = signature.bind(*args, **kwargs)
        started = False

        async def run() -> Result:
            nonlocal started
            started = True
            result = _apply(tool, bound, len(args))
            return Result(await result if mode is AWAITING else refuse_awaitable(result))

        try:
            guarded_call = await gate.open(mode, _snapshot(action, bound, omitted))
            return await guarded_call.run(await guarded_call.authorize(), run)
        except Refusal as refusal:
            if on_refusal is None or started:  # once started, the refusal is from a tool that this one called
                raise
            return await mode.call(on_refusal, refusal)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await guard_call(AWAITING, args, kwargs)

    def blocking(*args: Any, **kwargs: Any) -> Any:
        return run_blocking(guard_call(BLOCKING, args, kwargs))

    return functools.update_wrapper(awaiting if is_async(tool) else blocking, tool)


def _apply(tool: Callable[..., Any], bound: inspect.BoundArguments, positional: int) -> Any:
    """Pass by name what the caller passed by name, since the tool may be a wrapper that reads only keywords."""
    parameters = list(bound.signature.parameters.values())
    positional = max(positional, sum(p.kind is p.POSITIONAL_ONLY for p in parameters))
    named = {p.name: value for p, value in zip(parameters[positional:], bound.args[positional:], strict=False)}
    return tool(*bound.args[:positional], **named, **bound.kwargs)


def _snapshot(action: str, bound: inspect.BoundArguments, omitted: set[str]) -> Call:
    """Give `bound` its defaults, and copies that nobody else can change, and return the call that they make."""
    bound.apply_defaults()
    args: dict[str, Any] = {}
    for name, parameter in bound.signature.parameters.items():
        if name in omitted or (bound.arguments[name] is None and parameter.default is None):
            continue
        try:
            to_plain(bound.arguments[name], name)  # what has no form in JSON may have no copy either
            bound.arguments[name] = value = copy.deepcopy(bound.arguments[name])
        except (ValueError, TypeError) as error:
            raise Undecided(action, cause=f"{error}; if it is no argument of the action, list it in omit") from error
        more = value if parameter.kind is parameter.VAR_KEYWORD else {name: value}
        if repeated := sorted(args.keys() & more.keys()):
            raise Undecided(action, cause=f"{repeated[0]} is given twice")
        args.update(more)
    return Call(action, encode(args, "args"), context={name: bound.arguments[name] for name in omitted})
