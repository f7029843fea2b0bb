"""The two clients, which differ only in how their callers wait."""

import functools
import math
from collections.abc import Callable, Collection, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from precept._api import Api
from precept._channel import Channel
from precept._decorator import guarded
from precept._errors import Refusal
from precept._gate import Gate, GuardOptions
from precept._modes import AWAITING, BLOCKING, run_blocking
from precept._settings import File, server_of, token_of

P = ParamSpec("P")
T = TypeVar("T")


class BaseClient:
    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        executor_token: str | None = None,
        confirmer_token: str | None = None,
        timeout: float = 10,
        tls: bool | None = None,
        ca: File | None = None,
        cert: File | None = None,
        key: File | None = None,
    ) -> None:
        """Take what is not given from PRECEPT_SERVER, PRECEPT_TOKEN and so on. Nothing is sent yet.

        `timeout` is the seconds that one request may take, with its retries.
        """
        if not 0 < timeout < math.inf:
            raise ValueError(f"the timeout is {timeout}; give a number of seconds above zero")
        if not (token := token_of(token, "PRECEPT_TOKEN")):
            raise ValueError("there is no token; set PRECEPT_TOKEN or token to one that `precept grant` printed")
        channel = Channel(server_of(server, tls, ca, cert, key), timeout)
        executor_token = token_of(executor_token, "PRECEPT_EXECUTOR_TOKEN")
        self._api = Api(channel, token, executor_token, token_of(confirmer_token, "PRECEPT_CONFIRMER_TOKEN"))

    def guard(
        self,
        action: str,
        *,
        omit: Collection[str] = (),
        on_refusal: Callable[[Refusal], Any] | None = None,
        **options: Unpack[GuardOptions],
    ) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """Decorate a function, async or not, so that it runs only when Precept allows `action` with its arguments.

        `omit` lists the parameters that are no arguments of the action. A call that may not run raises a Refusal,
        or returns what `on_refusal` makes of that.
        """
        if not isinstance(action, str):
            raise TypeError('guard needs the name of an action, as in @client.guard("refund.issue")')
        gate = Gate(self._api, options)
        return lambda tool: guarded(tool, gate, action, omit, on_refusal)


def _blocking(method: Callable[Concatenate[Api, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[BaseClient, P], T]:
    @functools.wraps(method)
    def call(client: BaseClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(BLOCKING.request(method(client._api, *args, **kwargs)))

    return call


def _awaiting(
    method: Callable[Concatenate[Api, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[BaseClient, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(client: BaseClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await AWAITING.request(method(client._api, *args, **kwargs))

    return call


class Client(BaseClient):
    """A client whose methods block. Threads may share it."""

    validate = _blocking(Api.validate)
    validate_all = _blocking(Api.validate_all)
    validate_plan = _blocking(Api.validate_plan)
    list_options = _blocking(Api.list_options)
    redeem = _blocking(Api.redeem)
    report_outcome = _blocking(Api.report_outcome)
    get_review = _blocking(Api.get_review)
    get_confirmation = _blocking(Api.get_confirmation)
    confirm_review = _blocking(Api.confirm_review)
    create_task = _blocking(Api.create_task)
    revoke_task = _blocking(Api.revoke_task)
    load_event = _blocking(Api.load_event)
    close = _blocking(Api.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(BaseClient):
    """A client whose methods are awaited, under asyncio. Event loops may share it."""

    validate = _awaiting(Api.validate)
    validate_all = _awaiting(Api.validate_all)
    validate_plan = _awaiting(Api.validate_plan)
    list_options = _awaiting(Api.list_options)
    redeem = _awaiting(Api.redeem)
    report_outcome = _awaiting(Api.report_outcome)
    get_review = _awaiting(Api.get_review)
    get_confirmation = _awaiting(Api.get_confirmation)
    confirm_review = _awaiting(Api.confirm_review)
    create_task = _awaiting(Api.create_task)
    revoke_task = _awaiting(Api.revoke_task)
    load_event = _awaiting(Api.load_event)
    close = _awaiting(Api.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
