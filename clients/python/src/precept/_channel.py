"""HTTP to one server: deadlines, retries, and limits on what it may answer."""

import asyncio
import json
import random
import ssl
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx2

from precept._errors import ApiError
from precept._messages import get_field
from precept._settings import Server
from precept._values import decode

T = TypeVar("T")

_MAX_ANSWER_BYTES = 16 << 20
_MAX_MESSAGE_LENGTH = 500
_TRANSIENT = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED")


class Channel:
    """A pool of connections to the server. Its coroutines run on the background loop."""

    def __init__(self, server: Server, timeout: float) -> None:
        self._server, self._timeout = server, timeout
        self._pools: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}  # a forked child has another loop

    async def post(
        self, method: str, token: str, message: Mapping[str, Any], read: Callable[[Any], T], long_poll: float = 0
    ) -> T:
        """Repeat a request until it is answered or its deadline passes. The server may wait `long_poll` seconds."""
        body = json.dumps(message).encode()
        now = asyncio.get_running_loop().time
        deadline = now() + long_poll + self._timeout
        limit = deadline - self._timeout / 2  # leaves time for another attempt, if this connection dies silently
        pause = 0.05
        while True:
            try:
                return read(await self._attempt(method, token, body, limit))
            except ValueError as error:
                raise ApiError("UNKNOWN", f"{self._server.address} did not answer as Precept does: {error}") from None
            except ApiError as error:
                if error.code not in _TRANSIENT or now() + 2 * pause >= deadline:
                    raise
            await asyncio.sleep(random.uniform(pause / 2, pause))
            limit = deadline
            pause = min(2 * pause, 1)

    async def close(self) -> None:
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool.aclose()

    def _pool(self) -> httpx2.AsyncClient:
        if (loop := asyncio.get_running_loop()) not in self._pools:
            self._pools[loop] = httpx2.AsyncClient(
                base_url=f"{'https' if self._server.tls else 'http'}://{self._server.address}",
                headers={"Content-Type": "application/json", "Accept-Encoding": "identity"},
                verify=self._server.tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),  # each wait holds one
                timeout=None,
                follow_redirects=False,
                trust_env=False,
            )
        return self._pools[loop]

    async def _attempt(self, method: str, token: str, body: bytes, limit: float) -> Any:
        answer, headers = bytearray(), {"Authorization": f"Bearer {token}"}
        try:
            async with (
                asyncio.timeout_at(limit),
                self._pool().stream("POST", f"/precept.v1.{method}", content=body, headers=headers) as response,
            ):
                async for chunk in response.aiter_raw():
                    answer += chunk
                    if len(answer) > _MAX_ANSWER_BYTES:
                        raise ValueError("the answer is larger than 16 MiB")
        except TimeoutError:
            raise ApiError("DEADLINE_EXCEEDED", f"no answer from {self._server.address} in time") from None
        except (httpx2.HTTPError, OSError) as error:
            raise self._unreachable(error) from None  # the error's request holds the token
        if response.status_code != 200:
            raise self._failure(response.status_code, bytes(answer), token)
        return decode(bytes(answer))

    def _unreachable(self, error: BaseException) -> ApiError:
        address = self._server.address
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, ssl.SSLCertVerificationError):
                why = f"the certificate of {address} is not trusted: {cause.verify_message}"
                return ApiError("UNKNOWN", f"{why}; name its authority in PRECEPT_CA")
            if isinstance(cause, ssl.SSLError) and cause.errno == ssl.SSL_ERROR_SSL:
                why = f"TLS with {address} failed: {cause.reason}"
                return ApiError("UNKNOWN", f"{why}; check that it speaks TLS, and whether it wants PRECEPT_CERT")
            cause = cause.__cause__ or cause.__context__
        advice = "check that precept serve is running there" + ("" if self._server.tls else ", and without TLS")
        return ApiError("UNAVAILABLE", f"no answer from {address} ({type(error).__name__}); {advice}")

    def _failure(self, status: int, answer: bytes, token: str) -> ApiError:
        try:
            failure = decode(answer)
            code, message = get_field(failure, "code", ""), get_field(failure, "message", "")
        except ValueError:
            code = message = ""
        if not code.isidentifier() or not message:
            code = "UNAVAILABLE" if status in (429, 502, 503, 504) else "UNKNOWN"
            return ApiError(code, f"{self._server.address} did not answer as Precept does: HTTP status {status}")
        if status == 429:  # the server is busy; with 413 the same code means a request that will never fit
            code = "UNAVAILABLE"
        return ApiError(code, message.replace(token, "(token)")[:_MAX_MESSAGE_LENGTH])
