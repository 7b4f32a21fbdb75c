"""What every flow needs: show a dialog, run a call in a thread, and report the result."""

import asyncio
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, TypeVar

from textual.app import SuspendNotSupported

from harness.core.bugs import as_harness_error
from harness.core.errors import HarnessError
from harness.core.text import printable
from harness.git.config import is_on
from harness.tui import wording
from harness.tui.calls import Operation
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.diff.ticks import Ticks
from harness.tui.main_screen import MainScreen
from harness.tui.render.spans import Line, Span
from harness.tui.threads import in_thread, off_thread

T = TypeVar("T")


class Controller:
    def __init__(self, main_screen: MainScreen) -> None:
        self.main_screen, self.repo = main_screen, main_screen.repo
        self.jobs: list[Operation[Any]] = []
        self.drafts: dict[tuple[str, str], Any] = {}
        """What was typed into a form and not yet used, so that neither Escape nor a refusal loses it."""
        self.opened: dict[str, str | None] = {}
        """Each session's snapshot when its diff was opened here. The list learns of a review only later."""
        self._ticked: dict[str, Ticks] = {}
        self.command = ""
        """The latest command line."""
        self._dialog_lock = asyncio.Lock()

    async def perform(self, flow: str, row: Row | None) -> None:
        """Run a flow. Any error is shown in a dialog, so that it cannot end the dashboard."""
        module, _, name = flow.partition(":")
        self.command = ""
        try:
            await getattr(import_module(f"harness.tui.flows.{module}"), name)(self, row)
        except Exception as error:
            await self.show_error(as_harness_error(error))

    def ticked(self, session: str) -> Ticks:
        """What is ticked in a session's diff. It lasts until the dashboard quits."""
        return self._ticked.setdefault(session, Ticks())

    async def ask(self, dialog: Dialog) -> str | None:
        """One dialog at a time, so that a slow call's result never covers a form that is being filled in."""
        async with self._dialog_lock:
            return await self.main_screen.app.push_screen_wait(dialog)

    async def confirm(self, title: str, lines: Sequence[Line], verb: str, call: Operation[Any]) -> bool:
        return await self.ask(Dialog(title, lines, {"y": verb}, command=call.line)) == "y"

    async def show_error(self, error: HarnessError, remedies: Mapping[str, str] | None = None) -> str | None:
        self.say(error.message.partition("\n")[0], ("✗ ", "bad"))
        title = error.kind.replace("_", " ").capitalize()
        return await self.ask(
            Dialog(title, wording.error_lines(error), remedies, command=self.command, tone="error")
        )

    async def run(self, call: Operation[T], *, commits: bool = False) -> T:
        """A call that `commits` gets the terminal if git signs, since that may ask for a passphrase."""
        self.jobs.append(call)
        loop = asyncio.get_running_loop()

        def progress(message: str) -> None:
            with suppress(RuntimeError):  # the dashboard has closed
                loop.call_soon_threadsafe(self._show_job, call, message)

        self._show_job(call)
        try:
            if commits and await off_thread(lambda: is_on(self.repo.git, "commit.gpgsign")):
                with self._terminal():
                    print(printable(f"$ {call.line}"))
                    return in_thread(lambda: call.run(lambda message: print(printable(message)))).result()
            return await off_thread(lambda: call.run(progress))
        finally:
            self.jobs.remove(call)
            self.command = call.line
            self.main_screen.poller.wake()
            if self.jobs:
                self._show_job(self.jobs[-1])
            else:
                self.main_screen.status.say([(f"$ {call.line}", "dim")])

    def _show_job(self, call: Operation[Any], message: str = "") -> None:
        if call in self.jobs:
            latest = message.strip().rpartition("\n")[2]
            self.main_screen.status.say(
                [("… ", "accent"), (f"$ {call.line}", "")], [(latest, "dim")], stays=True
            )

    def say(self, message: str, mark: Span = ("· ", "dim")) -> None:
        self.main_screen.status.say(
            [mark, (message, "")], [(f"$ {self.command}", "dim")] if self.command else ()
        )

    def done(self, message: str) -> None:
        """Report that something changed."""
        self.say(message, ("✓ ", "good"))

    def hand_over_terminal(self, argv: Sequence[str]) -> None:
        """Lend the terminal to a program. The dashboard draws nothing until that has ended."""
        with self._terminal():
            if subprocess.run(argv).returncode not in (0, 130):
                with suppress(EOFError):
                    input("Press Enter to go back to the dashboard.")  # or the error could not be read
        self.main_screen.poller.wake()

    @contextmanager
    def _terminal(self) -> Iterator[None]:
        failure = None
        previous: Callable[..., object] | int | None = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            with self.main_screen.app.suspend():
                try:
                    yield
                except Exception as error:  # raised in here, it would leave the dashboard suspended
                    failure = error
        except SuspendNotSupported as error:
            raise HarnessError(
                "no_terminal", "there is no terminal to hand over", "run the command in a terminal"
            ) from error
        finally:
            signal.signal(signal.SIGINT, previous)
        if failure:
            raise failure
