"""One run from start to finish: the locks, signals, the timeout, and the closing event."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.files import locked
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.runs.catalog import find_driver
from harness.runs.recovery import close_lost_run, require_no_run
from harness.runs.spec import RunSpec
from harness.runs.supervisor.ending import Ending, RunOutcome
from harness.runs.supervisor.frontend import Frontend
from harness.runs.supervisor.loop import RunLoop
from harness.runs.supervisor.notices import subscribe_notices
from harness.runs.supervisor.recorder import Recorder
from harness.runs.tool_host import ServeRun
from harness.sessions.paths import run_lock, work_lock
from harness.sessions.records import load_present
from harness.sessions.socket_folder import make_socket_folder, remove_run_files, remove_socket_folder
from harness.worktrees.locate import open_worktree

if TYPE_CHECKING:
    from harness.runs.supervisor.rounds import CheckRound


def supervise(
    repo: Repository,
    spec: RunSpec,
    serve_run: ServeRun,
    frontend: Frontend,
    *,
    handover_prompt: Callable[[str | None], str],
    check: "CheckRound | None",
    socket_folder: Path | None = None,
) -> RunOutcome:
    """Run the agent to its end, in the main thread. Only a detached run passes a `socket_folder`.

    `handover_prompt` turns a prompt into one for an agent that has lost its conversation.
    `check` is for a run that goes on until the check passes.
    An error is raised only if no run began, or if its end could not be logged.
    """
    session = spec.session
    with ExitStack() as running, ExitStack() as starting:
        detached, socket_folder = socket_folder is not None, socket_folder or make_socket_folder()
        running.callback(remove_socket_folder, socket_folder)
        starting.enter_context(locked(work_lock(repo, session)))
        close_lost_run(repo, load_present(repo, session))
        require_no_run(repo, session)
        record = load_present(repo, session)
        worktree = open_worktree(repo, record).cwd
        config = load_config(repo)
        driver = find_driver(config, spec.driver)
        running.enter_context(locked(run_lock(repo, session)))

        async def run() -> RunOutcome:
            ending = Ending()
            _end_on_signals(ending)
            recorder = Recorder(repo, record, partial(_on_write_error, asyncio.get_running_loop(), ending))
            frontend.subscribe(recorder.bus)
            if config.notify.desktop or config.notify.command:
                subscribe_notices(recorder)
            # A mere command has no turns, and running it again could do harm.
            queues_messages = driver.needs_prompt and not spec.interactive
            recorder.begin(spec, socket_folder, detached=detached, queues_messages=queues_messages)
            starting.close()
            run_loop = RunLoop(
                spec,
                config,
                driver,
                worktree,
                socket_folder,
                recorder,
                ending,
                frontend,
                handover_prompt,
                check,
            )
            outcome = await _run_to_end(run_loop, serve_run, ending, spec.timeout)
            remove_run_files(repo, session, socket_folder)
            recorder.close(outcome.state, outcome.reason, outcome.exit_code)
            running.close()  # release the lock now: `asyncio.run` would first wait for busy threads
            return replace(outcome, interrupted=outcome.interrupted or ending.interrupted, bug=ending.bug)

        return asyncio.run(run())


async def _run_to_end(
    run_loop: RunLoop, serve_run: ServeRun, ending: Ending, timeout: float | None
) -> RunOutcome:
    if timeout:
        asyncio.get_running_loop().call_later(timeout, ending.time_out, f"it timed out after {timeout:g} s")
    try:
        return await run_loop.run(serve_run)
    except Exception as error:
        ending.crash(error)
        assert ending.cause
        return RunOutcome(*ending.cause)


def _on_write_error(loop: asyncio.AbstractEventLoop, ending: Ending, error: Exception) -> None:
    """End a run that cannot be logged. This may be called from a tool's thread."""
    loop.call_soon_threadsafe(ending.fail, f"it could not be recorded: {error}")


def _end_on_signals(ending: Ending) -> None:
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGINT, ending.interrupt)
    loop.add_signal_handler(signal.SIGQUIT, ending.interrupt)
    loop.add_signal_handler(signal.SIGTERM, ending.stop, "its supervisor was sent SIGTERM")
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        loop.add_signal_handler(signal.SIGHUP, ending.hang_up)
    # Ctrl-Z would suspend the supervisor and leave the agent running.
    loop.add_signal_handler(signal.SIGTSTP, lambda: None)
