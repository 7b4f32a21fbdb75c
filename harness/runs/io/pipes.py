"""Move bytes without blocking the supervisor, and without piling them up in it."""

import asyncio
import os
import select
import threading
from collections.abc import AsyncIterator, Awaitable
from queue import SimpleQueue
from typing import TypeVar

_CHUNK = 1 << 16
_BACKLOG = 1 << 20

T = TypeVar("T")


async def readable(descriptor: int, wake: asyncio.Event | None = None) -> None:
    """Wait until there is something to read, or until `wake` is set."""
    loop, wake = asyncio.get_running_loop(), wake or asyncio.Event()
    wake.clear()
    loop.add_reader(descriptor, wake.set)
    try:
        await wake.wait()
    finally:
        loop.remove_reader(descriptor)


async def first_of(*awaitables: Awaitable[T]) -> T:
    """The result of whichever ends first. The others have been cancelled by the time this returns."""
    tasks = [asyncio.ensure_future(awaitable) for awaitable in awaitables]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class PipeReader:
    """Reads what the agent writes to a pipe or a pty of ours."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor = descriptor
        self._wake = asyncio.Event()
        self.ending = False

    async def chunks(self) -> AsyncIterator[bytes]:
        last_chunks = 64  # more than a pipe holds, in case a process that we cannot kill keeps writing
        while last_chunks:
            try:
                data = os.read(self._descriptor, _CHUNK)
            except BlockingIOError:
                if self.ending:
                    return
                await readable(self._descriptor, self._wake)
                continue
            except OSError:  # a pty raises EIO once its other end has closed
                return
            if not data:
                return
            yield data
            last_chunks -= self.ending
            await asyncio.sleep(0)

    def end(self) -> None:
        """The agent is dead: take what is there, and wait for no more."""
        self.ending = True
        self._wake.set()


class QueuedWriter:
    """Writes in order, from a thread: a pager that has stopped reading must not stop the supervisor."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[int, bytes | None] | None] = SimpleQueue()
        self._queued = self._written = 0
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def write(self, descriptor: int, data: bytes) -> None:
        self._queued += len(data)
        self._queue.put((descriptor, data))

    def close_descriptor(self, descriptor: int) -> None:
        self._queue.put((descriptor, None))

    async def wait_for_room(self, reader: PipeReader) -> None:
        """Wait for a slow reader, which in turn makes the agent wait."""
        while self._queued - self._written > _BACKLOG and not reader.ending:
            await asyncio.sleep(0.005)

    async def drain(self) -> None:
        while self._queued > self._written:
            await asyncio.sleep(0.005)

    def finish(self, *, wait: bool = True) -> None:
        self._queue.put(None)
        if wait:
            self._thread.join()

    def _work(self) -> None:
        while item := self._queue.get():
            descriptor, data = item
            if data is None:
                os.close(descriptor)
            else:
                _write_all(descriptor, memoryview(data))
                self._written += len(data)


def _write_all(descriptor: int, data: memoryview) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            select.select([], [descriptor], [], 1)
        except OSError:  # the reader has gone, and the run goes on without it
            return
