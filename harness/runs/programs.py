"""Run a toolkit's server or command beside the agent. Each has a keeper, so none outlives the run."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.runs.supervisor.agent import AgentCommand, AgentProcess

LONGEST_LINE = 2**27
_ERRORS_KEPT = 2**16


@dataclass(frozen=True)
class Program:
    stdin: asyncio.WriteTransport
    stdout: asyncio.StreamReader
    ended: "asyncio.Task[tuple[int | None, str]]"
    """Its exit code and the end of its stderr, once all of its processes are gone. Never cancel it."""


@asynccontextmanager
async def running(argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> AsyncIterator[Program]:
    """The environment goes to the keeper over a socket, so it is on no command line."""
    loop = asyncio.get_running_loop()
    # Not the run's own marker: where keepers find processes by it, they would end one another's.
    marker = f"program-{os.urandom(6).hex()}"
    process = AgentProcess(
        AgentCommand(argv, {**env, "GZ_IA_RUN": marker}, cwd, marker, None, terminal=False)
    )
    stdout, stderr = asyncio.StreamReader(LONGEST_LINE), asyncio.StreamReader()

    async def wait() -> tuple[int | None, str]:
        errors = b""
        while chunk := await stderr.read(_ERRORS_KEPT):
            errors = (errors + chunk)[-_ERRORS_KEPT:]
        return await process.wait(), errors.decode(errors="replace")

    with ExitStack() as ours:
        with ExitStack() as theirs:
            reading, writing = os.pipe()
            theirs.callback(os.close, reading)
            stdio = [reading]
            stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(writing, "wb"))
            ours.callback(stdin.close)
            for stream in (stdout, stderr):
                reading, writing = os.pipe()
                theirs.callback(os.close, writing)
                stdio.append(writing)
                protocol = partial(asyncio.StreamReaderProtocol, stream)
                pipe, _ = await loop.connect_read_pipe(protocol, os.fdopen(reading, "rb"))
                ours.callback(pipe.close)
            await process.start(stdio, None)
        ended = asyncio.create_task(wait())
        try:
            yield Program(stdin, stdout, ended)
        finally:
            stdin.close()
            process.stop(at_once=False)
            await asyncio.shield(ended)
