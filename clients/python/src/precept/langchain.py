"""Precept in front of every tool of a LangChain agent, or of a LangGraph ToolNode."""

import asyncio
import copy
import dataclasses
import functools
import threading
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Unpack, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.errors import GraphInterrupt
from langgraph.func import task
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import get_runtime
from langgraph.types import Command, interrupt
from pydantic import BaseModel, create_model

from precept import _options_tool
from precept._call import Call
from precept._client import AsyncClient, Client
from precept._errors import MayHaveRun, NeedsConfirmation, NeedsReview, NoEffect, Refusal, Undecided, Withheld
from precept._gate import TOO_LATE, Gate, GuardOptions, Result
from precept._messages import Decision
from precept._modes import AWAITING, BLOCKING, Mode, run_blocking
from precept._tools import Schema, normalize_args

__all__ = ["PreceptMiddleware"]

_Answer = ToolMessage | Command[Any]


class PreceptMiddleware(AgentMiddleware[Any, Any]):
    """Guards each tool call. Middleware that comes after it can neither change a call nor run it twice."""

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
        self._options_tool = self._new_options_tool()

    def options_tool(self) -> BaseTool:
        """Return a tool that tells the model what is open for this guard's principal."""
        return self._options_tool

    def _new_options_tool(self) -> BaseTool:
        async def answer(mode: Mode, query: dict[str, Any]) -> str:
            return await _options_tool.answer(self._gate, mode, self._actions, query, get_runtime().context)

        return StructuredTool(
            name=_options_tool.NAME,
            description=_options_tool.DESCRIPTION,
            args_schema=_options_tool.parameters(),
            func=lambda **query: run_blocking(answer(BLOCKING, query)),
            coroutine=lambda **query: answer(AWAITING, query),
        )

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
        """Return a guarded ToolNode, for a graph of your own. The options are ToolNode's."""
        return _TaskPerCall(self, tools, **options)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Answer]) -> _Answer:
        async def handle(request: ToolCallRequest) -> _Answer:
            return handler(request)

        return run_blocking(self._guard_call(BLOCKING, request, handle))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        return await self._guard_call(AWAITING, request, handler)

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

    async def _guard_call(
        self, mode: Mode, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        name, call_id = request.tool_call["name"], request.tool_call["id"]
        if name in self._unguarded or request.tool is self._options_tool:
            return await handler(request)
        action, runtime = self._actions.get(name, name), request.runtime
        step = runtime.execution_info
        answer: Any = None

        async def run() -> Result:
            nonlocal answer
            once = _RunOnce(action, copy.deepcopy(args), allow)
            allowed = request.override(tool_call={**request.tool_call, "args": args})
            answer = await handler(allowed.override(tool=once.around(request.tool)) if request.tool else allowed)
            if once.refused:
                raise NoEffect(str(once.refused))
            if isinstance(answer, ToolMessage):
                return Result(
                    answer.content, done=answer.status != "error", other_forms=(once.returned, answer.artifact)
                )
            return Result(answer, sealed=True, other_forms=_contents_for(call_id, answer))

        try:
            schema, injected = _parameters(action, request.tool)
            args_json, args = normalize_args(action, schema, request.tool_call["args"], injected)
            # A task keeps its id when it is resumed or retried, and no other has it, whatever ids the model gives.
            unique_id = f"{step.task_id}/{call_id}" if step and call_id else ""
            guarded_call = await self._gate.open(mode, Call(action, args_json, id=unique_id, context=runtime.context))
            pauses = self._pause and unique_id and runtime.config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER)
            allow = await guarded_call.authorize(
                functools.partial(_interrupt, guarded_call.call, request) if pauses else None
            )
            value = await guarded_call.run(allow, run)
        except (Refusal, Withheld, NoEffect) as error:
            return ToolMessage(str(error), name=name, tool_call_id=call_id, status="error")
        if isinstance(answer, ToolMessage) and value is not answer.content:
            # The handler that changed the content has not seen the artifact, which is usually the same data.
            return ToolMessage(value, name=name, tool_call_id=call_id, status=answer.status)
        return cast(_Answer, answer)


class _RunOnce:
    """Lets a tool run once, with the allowed arguments. It wraps the tool itself, inside any later middleware."""

    def __init__(self, action: str, args: dict[str, Any], allow: Decision) -> None:
        self._action, self._args, self._allow = action, args, allow
        self._started = threading.Lock()
        self.refused: Refusal | None = None
        """Set if the tool has not run, since its arguments were changed after the verdict, or it came too late."""
        self.returned: object = None
        """What the tool returned, before LangChain made text of it. It is kept only where a record is looked for."""

    def around(self, tool: BaseTool) -> BaseTool:
        if self._allow.record_path:
            tool = self._keeping_result(tool)

        def invoke(call: ToolCall, config: RunnableConfig | None = None, **options: Any) -> Any:
            return self._refuse(tool, call) or tool.invoke(call, config, **options)

        async def ainvoke(call: ToolCall, config: RunnableConfig | None = None, **options: Any) -> Any:
            return self._refuse(tool, call) or await tool.ainvoke(call, config, **options)

        guarded = tool.model_copy()
        vars(guarded).update(invoke=invoke, ainvoke=ainvoke)
        return guarded

    def _keeping_result(self, tool: BaseTool) -> BaseTool:
        def keep(response: Any) -> Any:
            is_pair = tool.response_format == "content_and_artifact" and isinstance(response, tuple) and response
            self.returned = response[0] if is_pair else response
            return response

        @functools.wraps(tool._run)  # LangChain reads the signature to see what to pass
        def run(*args: Any, **kwargs: Any) -> Any:
            return keep(tool._run(*args, **kwargs))

        @functools.wraps(tool._arun)
        async def arun(*args: Any, **kwargs: Any) -> Any:
            return keep(await tool._arun(*args, **kwargs))

        keeping = tool.model_copy()
        vars(keeping).update(_run=run, _arun=arun)
        return keeping

    def _refuse(self, tool: BaseTool, call: ToolCall) -> ToolMessage | None:
        names = self._args.keys() | tool.args.keys()  # the graph injects the others
        refusal: Refusal
        if not self._started.acquire(blocking=False):
            refusal = self.refused or MayHaveRun(self._action)
        elif {name: value for name, value in call["args"].items() if name in names} != self._args:
            cause = "other middleware changed its arguments after the verdict; list PreceptMiddleware last"
            refusal = self.refused = Undecided(self._action, cause=cause)
        elif self._allow._is_too_late:
            refusal = self.refused = Undecided(self._action, self._allow, TOO_LATE)
        else:
            return None
        return ToolMessage(str(refusal), name=call["name"], tool_call_id=call["id"], status="error")


def _contents_for(call_id: str | None, command: object) -> tuple[object, ...]:
    """Return what a tool's Command tells the model about its call."""
    update = getattr(command, "update", None)
    messages = update.get("messages") if isinstance(update, Mapping) else None
    if not isinstance(messages, list):
        return ()
    return tuple(m.content for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call_id)


def _interrupt(call: Call, request: ToolCallRequest, review: NeedsReview) -> bool:
    value = {
        "type": "precept_review",
        "review_id": review.review_id,
        "needs_confirmation": isinstance(review, NeedsConfirmation),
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


_task_input: ContextVar[tuple[ToolCall | None, Any]] = ContextVar("task_input", default=(None, None))


class _TaskPerCall(ToolNode):
    """A node starts over when it is resumed. As a task of its own, a call that has run keeps its result."""

    def __init__(self, guard: PreceptMiddleware, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any):
        super().__init__(
            tools,
            wrap_tool_call=lambda request, handler: guard.wrap_tool_call(_with_input(request), handler),
            awrap_tool_call=lambda request, handler: guard.awrap_tool_call(_with_input(request), handler),
            **options,
        )
        self.messages_key: str = options.get("messages_key", "messages")

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        if len(calls := self._calls_in(input, config)) < 2:
            return super().invoke(input, config, **options)

        @task
        def precept_call(call: ToolCall) -> Any:
            _task_input.set((call, input))
            return ToolNode.invoke(self, [call], get_config())

        futures = [precept_call(call) for call in calls]
        return self._combine(input, config, calls, [future.exception() or future.result() for future in futures])

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        if len(calls := self._calls_in(input, config)) < 2:
            return await super().ainvoke(input, config, **options)

        @task
        async def precept_call(call: ToolCall) -> Any:
            _task_input.set((call, input))
            return await ToolNode.ainvoke(self, [call], get_config())

        outputs = await asyncio.gather(*map(precept_call, calls), return_exceptions=True)
        return self._combine(input, config, calls, outputs)

    def _dispatch(self, input: Any, config: RunnableConfig | None, answer: Callable[[ToolCall], Any]) -> Any:
        """Have a node with no tools find the input's calls, and combine the answers that it is given to them."""
        node = ToolNode([], messages_key=self.messages_key, wrap_tool_call=lambda request, _: answer(request.tool_call))
        return node.invoke(input, config)

    def _calls_in(self, input: Any, config: RunnableConfig | None) -> list[ToolCall]:
        found = self._dispatch(input, config, lambda call: ToolMessage("", tool_call_id="", artifact=call))
        return [message.artifact for message in (found if isinstance(found, list) else found[self.messages_key])]

    def _combine(self, input: Any, config: RunnableConfig | None, calls: list[ToolCall], outputs: list[Any]) -> Any:
        """Combine the calls' answers, or raise all of their interrupts at once, so that none takes another's resume."""
        if errors := [output for output in outputs if isinstance(output, BaseException)]:
            failures = [error for error in errors if not isinstance(error, GraphInterrupt)]
            raise failures[0] if failures else GraphInterrupt([i for error in errors for i in error.args[0]])
        answers = {id(call): self._answers_in(output) for call, output in zip(calls, outputs, strict=True)}
        return self._dispatch(input, config, lambda call: answers[id(call)])

    def _answers_in(self, output: Any) -> list[_Answer]:
        updates = output if isinstance(output, list) else [output]
        return [
            a for update in updates for a in ([update] if isinstance(update, Command) else update[self.messages_key])
        ]


def _with_input(request: ToolCallRequest) -> ToolCallRequest:
    """Give a call that runs as a task the state that its node was given."""
    call, state = _task_input.get()
    if call is not request.tool_call:
        return request
    if isinstance(state, list) and isinstance(state[-1], dict):  # bare calls bring no state
        return request
    return dataclasses.replace(request, state=state, runtime=dataclasses.replace(request.runtime, state=state))
