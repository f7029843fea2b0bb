"""Precept in front of every function tool of an OpenAI Agents SDK agent."""

import copy
import dataclasses
import inspect
import json
import time
import weakref
from collections.abc import Collection, Mapping
from typing import Any, TypeVar, Unpack

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    RunContextWrapper,
    Tool,
    ToolApprovalItem,
    ToolGuardrailFunctionOutput,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    UserError,
)
from agents.function_schema import function_schema
from agents.sandbox import SandboxAgent
from agents.tool import (
    invoke_function_tool,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from precept import _options_tool
from precept._call import Call
from precept._client import AsyncClient, Client
from precept._errors import NeedsReview, NoEffect, Refusal, Undecided, Withheld
from precept._gate import Gate, GuardedCall, GuardOptions, Result
from precept._messages import Decision
from precept._modes import AWAITING
from precept._recent import Recent
from precept._tools import Schema, normalize_args
from precept._values import decode, digest

__all__ = ["PreceptGuard"]

A = TypeVar("A", bound=Agent[Any])

_VERDICT_TTL = 10  # seconds between the SDK's asking whether a call needs approval and its running it


class PreceptGuard:
    """Guards the tools of the agents that it protects."""

    def __init__(
        self,
        client: Client | AsyncClient,
        *,
        actions: Mapping[str, str] | None = None,
        unguarded: Collection[str] = (),
        pause: bool = True,
        **options: Unpack[GuardOptions],
    ) -> None:
        """`actions` gives a tool's action where that is not its name.

        `unguarded` names the tools, MCP servers and agents that run unasked. A REVIEW interrupts the run, unless
        there is a `wait` or `pause` is False.
        """
        self._gate = Gate(client._api, options)
        self._actions, self._unguarded = dict(actions or {}), frozenset(unguarded)
        self._pause = pause and not options.get("wait")
        self._reviews: Recent[NeedsReview] = Recent()

    def protect(self, agent: A) -> A:
        """Guard an agent's tools in place, with those of each agent that it can hand off to or call, and return it.

        If Precept could not see the calls of one of them, raise a UserError and change nothing.
        """
        members = [
            (member, [self._guarded(member, tool) for tool in member.tools]) for member in self._reachable_agents(agent)
        ]
        for member, tools in members:
            if any(new is not old for new, old in zip(tools, member.tools, strict=True)):
                member.tools = tools
            if "get_all_tools" not in vars(member):
                self._keep_protected(member)
        return agent

    def review(self, interruption: ToolApprovalItem) -> NeedsReview | None:
        """Return the REVIEW that an interruption waits on, or None if this guard did not raise it."""
        try:
            params = json.loads(interruption.arguments or "{}")
        except ValueError:
            return None
        return self._reviews.get(digest([interruption.name, interruption.call_id, params]))

    def options_tool(self) -> FunctionTool:
        """Return a tool that tells the model what is open for this guard's principal."""
        return FunctionTool(
            _options_tool.NAME,
            _options_tool.DESCRIPTION,
            _options_tool.parameters(),
            self._list_options,
            strict_json_schema=False,
        )

    async def _list_options(self, ctx: ToolContext[Any], arguments: str) -> str:
        return await _options_tool.answer(self._gate, AWAITING, self._actions, arguments, ctx.context)

    def _keep_protected(self, agent: Agent[Any]) -> None:
        """Protect an agent's clones, and the agent again before each turn, since it can get new tools at any time."""
        listed, cloned = agent.get_all_tools, agent.clone

        async def get_all_tools(run_context: RunContextWrapper[Any]) -> list[Tool]:
            self.protect(agent)
            return await listed(run_context)

        vars(agent).update(get_all_tools=get_all_tools, clone=lambda **changes: self.protect(cloned(**changes)))

    def _reachable_agents(self, first: Agent[Any]) -> list[Agent[Any]]:
        members = [first]
        for agent in members:
            if isinstance(agent, SandboxAgent):
                raise _unguardable(first, "the sandbox agent", agent.name)
            for server in agent.mcp_servers:
                if server.name not in self._unguarded:
                    raise _unguardable(agent, "the MCP server", server.name, "put precept gateway in front of it")
            others = [inner for tool in agent.tools if (inner := _agent_of(tool)) and tool.name not in self._unguarded]
            for handoff in agent.handoffs:
                if isinstance(handoff, Agent):
                    others.append(handoff)
                elif target := _agent_of(handoff):
                    others.append(target)
                elif handoff.agent_name not in self._unguarded:
                    raise _unguardable(agent, "the hand-made Handoff to", handoff.agent_name, "make it with handoff()")
            for other in others:
                if other.name not in self._unguarded and not any(other is member for member in members):
                    members.append(other)
        return members

    def _guarded(self, agent: Agent[Any], tool: Tool) -> Tool:
        owner = getattr(getattr(tool, "on_invoke_tool", None), "__self__", None)
        owning_guard = owner._guard if isinstance(owner, _GuardedTool) else owner
        if isinstance(owning_guard, PreceptGuard) and owning_guard is not self:
            raise UserError(
                f"another PreceptGuard has the tool {tool.name} of the agent {agent.name}; "
                "make a new agent for each guard, or give one guard a function as its principal"
            )
        if _agent_of(tool) and tool.name in self._actions:
            raise UserError(f"{tool.name} is an agent, whose own tools are guarded instead; take it out of actions")
        if owning_guard is self or tool.name in self._unguarded or _agent_of(tool):
            return tool
        if not isinstance(tool, FunctionTool):
            raise _unguardable(agent, f"the {type(tool).__name__}", tool.name)
        guarded, outer = _GuardedTool(self, tool), copy.copy(tool)
        outer.needs_approval, outer.on_invoke_tool = guarded.needs_approval, guarded.invoke
        if tool.output_json_schema is not None:
            outer.tool_output_guardrails = [ToolOutputGuardrail(_pass_on_refusal), *(tool.tool_output_guardrails or [])]
        return outer


def _agent_of(link: Tool | Handoff[Any, Any]) -> Agent[Any] | None:
    """Return the agent that `as_tool()` or `handoff()` has put in one of the SDK's fields, whichever that is.

    Where there is none, the tool is guarded as any other, and the handoff is refused.
    """
    if isinstance(link, FunctionTool | Handoff):
        for field in dataclasses.fields(Handoff if isinstance(link, Handoff) else FunctionTool):
            value = getattr(link, field.name, None)
            if isinstance(agent := value() if isinstance(value, weakref.ref) else value, Agent):
                return agent
    return None


class _Message(str):
    """What the model is told in place of a tool's result."""


def _pass_on_refusal(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
    """A guardrail's message is not held to the tool's output schema."""
    if isinstance(data.output, _Message):
        return ToolGuardrailFunctionOutput.reject_content(str(data.output))
    return ToolGuardrailFunctionOutput.allow()


def _unguardable(agent: Agent[Any], kind: str, name: str, remedy: str = "remove it") -> UserError:
    return UserError(
        f"Precept cannot see the calls of {kind} {name}, which the agent {agent.name} has; "
        f"{remedy}, or let it run unasked with unguarded=[{name!r}]"
    )


@dataclasses.dataclass(frozen=True)
class _CachedVerdict:
    answer: Decision | Refusal
    at: float


class _GuardedTool:
    """The SDK can pause only in `needs_approval`, which it skips once a call is approved, so `invoke` can ask too."""

    def __init__(self, guard: PreceptGuard, tool: FunctionTool) -> None:
        self._guard, self._tool = guard, tool
        self._action = guard._actions.get(tool.qualified_name, tool.qualified_name)
        self._schema: Schema = tool.params_json_schema
        if function := getattr(tool, "__wrapped__", None):
            self._schema = function_schema(
                function, name_override=tool.name, use_docstring_info=False, strict_json_schema=False
            ).params_pydantic_model
        # The SDK would make a result of the tool's exception, and that would be reported as a success.
        self._raising = set_function_tool_failure_error_function(copy.copy(tool), None)
        self._raising.timeout_seconds = None
        self._verdicts: Recent[_CachedVerdict] = Recent()

    async def needs_approval(self, ctx: RunContextWrapper[Any], params: dict[str, Any], call_id: str) -> bool:
        try:
            guarded_call, _ = await self._open(ctx, params, call_id)
        except Refusal:
            return False  # invoke tells the model
        if await self._tool_needs_approval(ctx, guarded_call.call, call_id):
            return True
        answer = await _authorize(guarded_call)
        if self._guard._pause and isinstance(answer, NeedsReview):
            self._guard._reviews.put(digest([self._tool.name, call_id, params]), answer)
            return True
        self._verdicts.put(guarded_call.call._key, _CachedVerdict(answer, time.monotonic()))
        return False

    async def invoke(self, ctx: ToolContext[Any], arguments: str) -> Any:
        async def run() -> Result:
            if decode(json.dumps(params)) != exact:
                cause = "a number has more digits than the SDK keeps; send it as a string"
                raise NoEffect(str(Undecided(self._action, cause=cause)))
            return Result(await invoke_function_tool(function_tool=self._raising, context=ctx, arguments=text))

        try:
            params, exact = self._parse(arguments)
            guarded_call, text = await self._open(ctx, params, ctx.tool_call_id)
            cached = self._verdicts.pop(guarded_call.call._key)
            answer = (
                cached.answer
                if cached and time.monotonic() - cached.at < _VERDICT_TTL
                else await _authorize(guarded_call)
            )
            if isinstance(answer, Refusal):
                raise answer
            return await guarded_call.run(answer, run)
        except (Refusal, Withheld, NoEffect) as error:
            return str(error) if self._tool.output_json_schema is None else _Message(error)
        except Exception as error:
            message = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self._tool, context=ctx, error=error
            )
            if message is None:
                raise
            return message

    def _parse(self, arguments: str) -> tuple[Any, Any]:
        """Return the arguments as the SDK reads them, and with every digit."""
        try:
            text = arguments.strip() or "{}"
            return json.loads(text), json.loads(text, parse_float=decode)
        except (ValueError, RecursionError) as error:
            raise Undecided(self._action, cause="its arguments are not JSON") from error

    async def _open(self, ctx: RunContextWrapper[Any], params: object, call_id: str) -> tuple[GuardedCall, str]:
        args_json, args = normalize_args(self._action, self._schema, params)
        # A run has no id that lasts through a resume. Its prompt does, and tells apart most runs whose ids repeat.
        prompts = [item for item in ctx.turn_input if item.get("role") == "user"]
        unique_id = f"{digest(prompts[-1:])}/{call_id}"
        call, gate = Call(self._action, args_json, id=unique_id, context=ctx.context), self._guard._gate
        # Only a call that was resumed can be replayed. With an executor, its key also finds its case again.
        keyed = gate.api.executes or bool(ctx.is_tool_approved(self._tool.qualified_name, call_id))
        return await gate.open(AWAITING, call, keyed=keyed), json.dumps(args)

    async def _tool_needs_approval(self, ctx: RunContextWrapper[Any], call: Call, call_id: str) -> bool:
        """Say whether the tool's own `needs_approval` holds, for the arguments that would run."""
        own = self._tool.needs_approval
        if not callable(own):
            return bool(own)
        unset = {name: None for name in self._tool.params_json_schema.get("properties", {})}
        asks = own(ctx, unset | call.args, call_id)
        return bool(await asks if inspect.isawaitable(asks) else asks)


async def _authorize(guarded_call: GuardedCall) -> Decision | Refusal:
    try:
        return await guarded_call.authorize()
    except Refusal as refusal:
        return refusal
