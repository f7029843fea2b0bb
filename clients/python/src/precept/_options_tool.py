"""The tool that tells a model what is open. Each adapter wraps it as its framework's own kind of tool."""

from collections.abc import Mapping
from typing import Any

from precept._call import Call
from precept._errors import ApiError, Refusal
from precept._gate import Gate
from precept._messages import Option
from precept._modes import Mode
from precept._values import decode

NAME = "precept_options"
DESCRIPTION = (
    "List what you may do for this customer now, and within which limits. "
    "Call it before you offer or promise anything. It does nothing, and reserves nothing."
)
_PAGE_SIZE = 50


def parameters() -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            "action": {"type": "string", "description": "Only this tool. Leave it out for all."},
            "args": {"type": "object", "description": "Some of that tool's arguments, if you know them."},
            "page_token": {"type": "string", "description": "From the last line of the page before."},
        },
    }


async def answer(gate: Gate, mode: Mode, actions: Mapping[str, str], query: object, context: object) -> str:
    """Return the text for the model. `actions` gives a tool's action, and `query` is the call's arguments."""
    try:
        name, args, page_token = _read(query)
        # The host's function for the principal sees nothing that the model wrote.
        principal = (await gate.open(mode, Call(NAME, "{}", context=context))).call.principal
        page = await mode.request(
            gate.api.list_options(
                actions.get(name, name), args, principal=principal, page_size=_PAGE_SIZE, page_token=page_token
            )
        )
    except Refusal as refusal:
        return str(refusal)
    except (ApiError, ValueError, RecursionError) as error:
        return f"The options could not be listed: {error}"
    lines = [_line(option, actions) for option in page.options]
    if token := page.next_page_token:
        lines.append(f'There are more. Call again with the same action and args, and the page_token "{token}".')
    return "\n".join(lines) or "There are no options."


def _read(query: object) -> tuple[str, dict[str, Any], str]:
    if isinstance(query, str):
        query = decode(query.strip() or "{}")
    if isinstance(query, dict):
        name, args, page_token = query.get("action") or "", query.get("args") or {}, query.get("page_token") or ""
        if isinstance(name, str) and isinstance(args, dict) and isinstance(page_token, str):
            return name, args, page_token
    raise ValueError("give action and page_token as strings, and args as an object")


def _line(option: Option, actions: Mapping[str, str]) -> str:
    tools = [tool for tool, action in actions.items() if action == option.action != tool]
    return f"{option.text} (tool: {', '.join(tools)})" if tools else option.text
