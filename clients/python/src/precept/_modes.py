"""One body of code for callers that block and callers that await.

All requests run on one event loop in a background thread. So a deadline covers a whole exchange for both kinds of
caller, and a pool of connections outlives any `asyncio.run`. The guard is a coroutine that waits only through a
Mode: under BLOCKING it never suspends, so `run_blocking` can run it in the caller's own thread.
"""

import asyncio
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar, cast

T = TypeVar("T")


class _Background:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def start(self, request: Coroutine[Any, Any, T]) -> Future[T]:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="precept", daemon=True).start()
            return asyncio.run_coroutine_threadsafe(request, self._loop)


_background = _Background()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_background.reset)  # the thread stays with the parent


class Mode(Protocol):
    async def request(self, request: Coroutine[Any, Any, T]) -> T:
        """Make a request on the background loop."""

    async def call(self, callback: Callable[..., Any], *args: object) -> Any:
        """Call one of the host's callbacks."""


class _Blocking:
    async def request(self, request: Coroutine[Any, Any, T]) -> T:
        future = _background.start(request)
        try:
            return future.result()
        finally:
            future.cancel()  # after a KeyboardInterrupt

    async def call(self, callback: Callable[..., Any], *args: object) -> Any:
        return refuse_awaitable(callback(*args))


class _Awaiting:
    async def request(self, request: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(_background.start(request))

    async def call(self, callback: Callable[..., Any], *args: object) -> Any:
        result = callback(*args) if is_async(callback) else await asyncio.to_thread(callback, *args)
        return await result if inspect.isawaitable(result) else result


BLOCKING: Mode = _Blocking()
AWAITING: Mode = _Awaiting()


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through BLOCKING."""
    try:
        work.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    work.close()
    raise RuntimeError("a blocking call tried to await")


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def refuse_awaitable(result: T) -> T:
    """Refuse an awaitable result, since a blocking caller would take its work for done."""
    if inspect.iscoroutine(result):
        result.close()
    if inspect.isawaitable(result):
        raise TypeError("a blocking call cannot await; make the tool an async def, or its callbacks plain functions")
    return result
