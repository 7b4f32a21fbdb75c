"""Use cases block, so none is called on the thread that draws."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from harness.core.bugs import as_harness_error

T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> "Future[T]":
    """A daemon thread, since a pool would make quitting wait for whatever a pane is still reading."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(as_harness_error(error))

    threading.Thread(target=run, daemon=True).start()
    return future


async def off_thread(work: Callable[[], T]) -> T:
    """Whatever goes wrong is raised as a HarnessError."""
    return await asyncio.wrap_future(in_thread(work))
