"""Topic subscriptions, delivered in order."""

import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

Handler = Callable[[str, Any], object]


def _report(topic: str, error: Exception) -> None:
    print(f"orchy: a subscriber to {topic} failed: {error!r}", file=sys.stderr)


class EventBus:
    """Every subscriber sees events in the order of publication, and a failing one harms no other.

    Delivery is synchronous, and one event at a time even when several threads publish.
    """

    def __init__(self, on_error: Callable[[str, Exception], object] = _report) -> None:
        self._on_error = on_error
        self._subscribers: dict[object, tuple[str, Handler]] = {}
        self._waiting: deque[tuple[str, Any]] = deque()
        self._lock = threading.RLock()
        self._delivering = False

    def subscribe(self, pattern: str, handler: Handler) -> Callable[[], None]:
        """Call `handler(topic, data)` for topics that match, such as `tool.*`. Returns how to stop."""
        key = object()
        with self._lock:
            self._subscribers[key] = (pattern, handler)

        def unsubscribe() -> None:
            with self._lock:
                self._subscribers.pop(key, None)

        return unsubscribe

    def publish(self, topic: str, data: Any = None) -> None:
        with self._lock:
            self._waiting.append((topic, data))
            if self._delivering:
                return  # a subscriber is publishing, and the others must see the current event first
            self._delivering = True
            try:
                while self._waiting:
                    self._deliver(*self._waiting.popleft())
            finally:
                self._delivering = False

    def _deliver(self, topic: str, data: Any) -> None:
        for pattern, handler in list(self._subscribers.values()):
            if fnmatchcase(topic, pattern):
                try:
                    handler(topic, data)
                except Exception as error:
                    with suppress(Exception):  # stderr may be a terminal that has gone
                        self._on_error(topic, error)
