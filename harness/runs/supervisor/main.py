"""One run from start to finish: the locks, the reasons to end it, and the closing event."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness.core.files import locked
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.runs.catalog import find_driver
from harness.runs.recovery import close_lost_run, require_no_run
from harness.runs.spec import RunSpec
from harness.runs.supervisor.approvals import Audience
from harness.runs.supervisor.ending import Ending, Outcome
from harness.runs.supervisor.loop import Watch
from harness.runs.supervisor.recorder import Journal
from harness.runs.tool_host import ServeRun
from harness.sessions.paths import run_lock, work_lock
from harness.sessions.records import load_present
from harness.sessions.socket_folder import clear_away, new_place, remove_place
from harness.worktrees.locate import open_worktree


def supervise(
    repo: Repository,
    spec: RunSpec,
    serve_run: ServeRun,
    audience: Audience,
    *,
    handover: Callable[[], str],
    place: Path | None = None,
) -> Outcome:
    """Run the agent to its end, in the main thread. A detached run brings the `place` made for it.

    `handover` gives the prompt to start again with, should the agent have lost its conversation.
    An error is raised only if no run began, or if it could not be put on record.
    """
    session = spec.session
    with ExitStack() as running, ExitStack() as starting:
        detached, place = place is not None, place or new_place()
        running.callback(remove_place, place)
        starting.enter_context(locked(work_lock(repo, session)))
        close_lost_run(repo, load_present(repo, session))
        require_no_run(repo, session)
        record = load_present(repo, session)
        worktree = open_worktree(repo, record).cwd
        driver = find_driver(load_config(repo), spec.driver)
        running.enter_context(locked(run_lock(repo, session)))

        async def run() -> Outcome:
            ending = Ending()
            _end_on_signals(ending)
            journal = Journal(repo, record, partial(_on_fault, asyncio.get_running_loop(), ending))
            audience.subscribe(journal.bus)
            journal.begin(spec, place, detached=detached)
            starting.close()
            watch = Watch(spec, driver, worktree, place, journal, ending, audience, handover)
            outcome = await _see_through(watch, serve_run, ending, spec.timeout)
            clear_away(repo, session, place)
            journal.close(outcome.state, outcome.reason, outcome.exit_code)
            running.close()  # here, since a thread that is still busy would delay the loop's end
            return outcome

        return asyncio.run(run())


async def _see_through(watch: Watch, serve_run: ServeRun, ending: Ending, timeout: float | None) -> Outcome:
    if timeout:
        asyncio.get_running_loop().call_later(timeout, ending.time_out, timeout)
    try:
        return await watch.run(serve_run)
    except Exception as error:
        ending.crash(error)
        assert ending.verdict
        return Outcome(*ending.verdict)


def _on_fault(loop: asyncio.AbstractEventLoop, ending: Ending, error: Exception) -> None:
    """No agent works off the record. A tool may publish from a thread of its own."""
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
