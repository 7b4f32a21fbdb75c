"""Call code that may block, without holding up the event loop or the exit."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Like `asyncio.to_thread`, whose pool would make the process wait for a call that hangs."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args))
            except StopIteration as error:  # asyncio refuses to carry it, and would wait for ever
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


async def invoke(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function that is either async or plain."""
    if inspect.iscoroutinefunction(function):
        return await function(*args)
    return await awaited(await in_thread(function, *args))


async def awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
