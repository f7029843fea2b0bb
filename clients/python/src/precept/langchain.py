"""Precept in front of every tool of a LangChain agent, or of a LangGraph ToolNode."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Any, Unpack, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.errors import GraphInterrupt
from langgraph.func import task
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command, interrupt
from pydantic import BaseModel, create_model

from precept._call import Call
from precept._client import AsyncClient, Client
from precept._errors import NeedsReview, NoEffect, Refusal, Undecided, Withheld
from precept._gate import Gate, GuardOptions, Result
from precept._modes import AWAITING, BLOCKING, Mode, finish
from precept._tools import Schema, settle

__all__ = ["PreceptMiddleware"]

_Answer = ToolMessage | Command[Any]


class PreceptMiddleware(AgentMiddleware[Any, Any]):
    """Guards each tool call. List it last, so that no other middleware can change a call after its verdict."""

    def __init__(
        self,
        client: Client | AsyncClient,
        *,
        actions: Mapping[str, str] | None = None,
        unguarded: Collection[str] = (),
        pause: bool = True,
        **options: Unpack[GuardOptions],
    ) -> None:
        """`actions` gives a tool's action where that is not its name. The tools in `unguarded` run unasked.

        A REVIEW interrupts a run that has a checkpointer, unless there is a `wait` or `pause` is False.
        """
        super().__init__()
        self._gate = Gate(client._api, options)
        self._actions, self._unguarded = dict(actions or {}), frozenset(unguarded)
        self._pause = pause and not options.get("wait")

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
        """Return a guarded ToolNode, for a graph of your own. The options are ToolNode's."""
        return _TaskPerCall(tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call, **options)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Answer]) -> _Answer:
        async def handle(request: ToolCallRequest) -> _Answer:
            return handler(request)

        return finish(self._through(BLOCKING, request, handle))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        return await self._through(AWAITING, request, handler)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        self._refuse_hosted(request)
        return handler(request)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        self._refuse_hosted(request)
        return await handler(request)

    def _refuse_hosted(self, request: ModelRequest[Any]) -> None:
        for tool in request.tools:
            if isinstance(tool, dict):
                name = tool.get("name") or tool.get("type") or next(iter(tool), "")
                if name not in self._unguarded:
                    raise ValueError(
                        f"Precept cannot see the calls of {name}, which the model's provider runs; "
                        f"remove it, or accept that with unguarded=[{name!r}]"
                    )

    async def _through(
        self, mode: Mode, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        name, call_id = request.tool_call["name"], request.tool_call["id"]
        if name in self._unguarded:
            return await handler(request)
        action, runtime = self._actions.get(name, name), request.runtime
        step = runtime.execution_info
        answer: Any = None

        async def run() -> Result:
            nonlocal answer
            answer = await handler(request.override(tool_call={**request.tool_call, "args": args}))
            if isinstance(answer, ToolMessage):
                return Result(answer.content, done=answer.status != "error")
            return Result(answer, sealed=True)

        try:
            schema, injected = _parameters(action, request.tool)
            args_json, args = settle(action, schema, request.tool_call["args"], injected)
            # A task keeps its id when it is resumed or retried, and no other has it, whatever ids the model gives.
            unique = f"{step.task_id}/{call_id}" if step and call_id else ""
            passage = await self._gate.open(mode, Call(action, args_json, id=unique, context=runtime.context))
            pauses = self._pause and unique and runtime.config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER)
            allow = await passage.admit(functools.partial(_interrupt, passage.call, request) if pauses else None)
            value = await passage.run(allow, run)
        except (Refusal, Withheld, NoEffect) as error:
            return ToolMessage(str(error), name=name, tool_call_id=call_id, status="error")
        if isinstance(answer, ToolMessage) and value is not answer.content:
            # The handler that changed the content has not seen the artifact, which is usually the same data.
            return ToolMessage(value, name=name, tool_call_id=call_id, status=answer.status)
        return cast(_Answer, answer)


def _interrupt(call: Call, request: ToolCallRequest, review: NeedsReview) -> bool:
    value = {
        "type": "precept_review",
        "review_id": review.review_id,
        "message": str(review),
        "action": call.action,
        "args": call.args,
        "tool_call_id": request.tool_call["id"],
    }
    return interrupt(value) is not False


def _parameters(action: str, tool: BaseTool | None) -> tuple[Schema, frozenset[str]]:
    """Return a tool's parameters, and the names of those that the graph fills in."""
    if tool is None:
        return {}, frozenset()
    if tool.args_schema is None:
        return {"properties": tool.args}, frozenset()
    if isinstance(tool.args_schema, dict):
        return tool.args_schema, frozenset()
    if not issubclass(tool.args_schema, BaseModel):
        raise Undecided(action, cause="the tool's args_schema is of pydantic 1; make it a model of pydantic 2")
    injected = frozenset(tool.args_schema.model_fields.keys() - tool.tool_call_schema.model_fields.keys())  # type: ignore[union-attr]
    return _without(tool.args_schema, injected), injected


@functools.lru_cache(maxsize=1024)
def _without(model: type[BaseModel], injected: frozenset[str]) -> type[BaseModel]:
    """Return a model that needs no injected field. Unlike `tool_call_schema`, it keeps the validators."""
    optional: dict[str, Any] = dict.fromkeys(injected, (Any, None))
    return create_model(model.__name__, __base__=model, **optional) if injected else model


class _TaskPerCall(ToolNode):
    """A node starts over when it is resumed. As a task of its own, a call that has run keeps its result."""

    def _func(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        calls, shape = self._parse_input(input)
        if len(calls) < 2:
            return super()._func(input, config, runtime)
        state = self._extract_state(input, config)

        @task
        def precept_call(call: ToolCall) -> Any:
            return ToolNode._func(self, _alone(call, state), get_config(), get_runtime())

        futures = [precept_call(call) for call in calls]
        return self._joined([future.exception() or future.result() for future in futures], shape)

    async def _afunc(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        calls, shape = self._parse_input(input)
        if len(calls) < 2:
            return await super()._afunc(input, config, runtime)
        state = self._extract_state(input, config)

        @task
        async def precept_call(call: ToolCall) -> Any:
            return await ToolNode._afunc(self, _alone(call, state), get_config(), get_runtime())

        return self._joined(await asyncio.gather(*map(precept_call, calls), return_exceptions=True), shape)

    def _joined(self, outputs: list[Any], shape: Any) -> Any:
        """Combine the calls' answers, or raise all of their interrupts at once, so that none takes another's resume."""
        if errors := [output for output in outputs if isinstance(output, BaseException)]:
            failures = [error for error in errors if not isinstance(error, GraphInterrupt)]
            raise failures[0] if failures else GraphInterrupt([i for error in errors for i in error.args[0]])
        updates = [update for output in outputs for update in (output if isinstance(output, list) else [output])]
        answers = [
            a for update in updates for a in ([update] if isinstance(update, Command) else update[self._messages_key])
        ]
        return self._combine_tool_outputs(answers, shape)


def _alone(call: ToolCall, state: object) -> dict[str, Any]:
    return {"__type": "tool_call_with_context", "tool_call": call, "state": state}
