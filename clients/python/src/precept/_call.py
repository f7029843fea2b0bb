"""One call of a tool, as Precept is asked about it."""

import json
from dataclasses import dataclass, field
from typing import Any

from precept._values import digest


@dataclass(frozen=True)
class Call:
    """What a callback is told of the call.

    `context` is the framework's run context or, under `guard`, the omitted arguments by name.
    `id` is the host's name for the call, the same each time that it is replayed, or else empty.
    """

    action: str
    args_json: str
    principal: str = ""
    id: str = ""
    context: Any = field(default=None, repr=False)

    @property
    def args(self) -> dict[str, Any]:
        """A copy of the arguments as Precept sees them. Changing it changes nothing."""
        return dict(json.loads(self.args_json))

    @property
    def _request_key(self) -> str:
        return digest([self.action, self.args_json, self.principal])

    @property
    def _key(self) -> str:
        """Tell calls apart by more than their ids, which some models repeat."""
        return digest([self.id, self._request_key])
