"""A map of bounded size, for entries that may never be removed."""

import threading
from typing import Generic, TypeVar

T = TypeVar("T")

_MAX_ENTRIES = 4096


class Recent(Generic[T]):
    """Forgets the oldest first. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._items: dict[str, T] = {}

    def put(self, key: str, value: T) -> None:
        with self._lock:
            self._items.pop(key, None)
            self._items[key] = value
            if len(self._items) > _MAX_ENTRIES:
                del self._items[next(iter(self._items))]

    def get(self, key: str) -> T | None:
        with self._lock:
            return self._items.get(key)

    def pop(self, key: str) -> T | None:
        with self._lock:
            return self._items.pop(key, None)
