"""Put a strict run's new hosts to the human, and log those that are refused."""

import asyncio
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

from drivers import Call
from harness.isolation.strict.hosts import HostPolicy
from harness.runs.supervisor.approvals import Inbox
from harness.runs.supervisor.recorder import Recorder


def host_policy(recorder: Recorder, inbox: Inbox) -> HostPolicy:
    """The proxy calls from its own threads, and the run's state belongs to this loop."""
    loop = asyncio.get_running_loop()

    async def put_to_human(host: str, port: int) -> bool | None:
        if recorder.record.mode != "supervised":
            return None
        call = Call(tool="network", host=f"{host}:{port}")
        return (await inbox.ask("network", {"host": host, "port": port}, call=call, human_only=True)).allowed

    def ask(host: str, port: int) -> bool | None:
        with suppress(CancelledError, RuntimeError):  # the run has ended
            return asyncio.run_coroutine_threadsafe(put_to_human(host, port), loop).result()
        return None

    def log(**data: Any) -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(partial(recorder.publish, "network.refused", **data))

    return HostPolicy(recorder.repo, [recorder.record.id], log, ask)
