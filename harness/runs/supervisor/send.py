"""Type the human's messages into an interactive agent, and never into one of its dialogs."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Literal

from harness.core import platforms
from harness.core.errors import HarnessError
from harness.core.text import printable
from harness.runs.io.terminal import Terminal
from harness.runs.supervisor.approvals import Inbox
from harness.runs.supervisor.events import EventHandler
from harness.runs.supervisor.recorder import Recorder

# Seconds that an agent is given for each step.
_STARTUP, _REDRAW, _NEW_TURN = 20.0, 5.0, 15.0
_QUIET = 0.2
_LONGEST_TYPED_LINE = platforms.longest_typed_line()


class MessageSender:
    def __init__(
        self,
        recorder: Recorder,
        inbox: Inbox,
        events: EventHandler,
        terminal: Terminal,
        *,
        reports_turns: bool,
    ) -> None:
        self._recorder, self._inbox, self._events, self._terminal = recorder, inbox, events, terminal
        self._reports_turns = reports_turns
        self.queue: deque[str] = deque()
        self._typing = asyncio.Lock()

    async def send(self, text: str) -> Literal["typed", "queued"]:
        events = self._events
        if self._reports_turns and not await _until(
            lambda: events.has_reported and events.confirmed, _STARTUP
        ):
            raise self._refusal("the agent has reported nothing yet, and may be showing a dialog")
        async with self._typing:
            self._require_no_dialog()
            if not self._reports_turns:
                self._paste(text)
                await asyncio.sleep(_QUIET)  # an immediate Enter would count as part of the paste
                self._terminal.type(b"\r")
                self._recorder.publish("message", role="user", text=text)
            elif self._recorder.record.state == "idle":
                await self._start_turn(text)
            else:
                self.queue.append(text)  # in mid-turn, a dialog can open between any two keystrokes
                return "queued"
        return "typed"

    async def after_turn(self) -> None:
        """The turn is over: start the next with a queued message, or else go idle."""
        async with self._typing:
            while self.queue and not self._events.working:
                text = self.queue.popleft()
                try:
                    await self._start_turn(text)
                    return
                except HarnessError as error:
                    self._recorder.note(f"{error.message}: {text}")
            self._recorder.set_state(idle=not self._events.working)

    async def _start_turn(self, text: str) -> None:
        terminal, events = self._terminal, self._events
        self._require_no_dialog()
        pasted, events_before = time.monotonic(), events.work_events
        self._paste(events.translator.typed(text))
        # Some dialogs fire no event. But a dialog ignores a paste, while an input line draws it.
        if not await _until(lambda: terminal.last_output > pasted, _REDRAW):
            raise self._refusal("the agent did not take the text, so Enter was not pressed")
        await _until(lambda: time.monotonic() - terminal.last_output > _QUIET, 5 * _QUIET)
        self._require_no_dialog()
        terminal.type(b"\r")
        if not await _until(lambda: events.work_events > events_before, _NEW_TURN):
            raise self._refusal("it was typed, but the agent began no turn")
        self._recorder.set_state(idle=False)

    def _paste(self, text: str) -> None:
        keys = printable(text).encode()  # so that the text cannot end the paste and go on as keystrokes
        if self._terminal.closed:
            raise self._refusal("the agent has ended")
        if self._terminal.reads_lines and max(map(len, keys.split(b"\n"))) > _LONGEST_TYPED_LINE:
            raise self._refusal(f"the agent's terminal takes lines of {_LONGEST_TYPED_LINE} bytes at most")
        self._terminal.type(b"\x1b[200~%b\x1b[201~" % keys if self._terminal.modes.bracketed_paste else keys)

    def _require_no_dialog(self) -> None:
        if self._inbox.open:
            raise HarnessError(
                "needs_approval",
                "the message was not sent: the agent is waiting for an answer, and might take it for one",
                "answer first: gz-ia approval list",
            )

    def _refusal(self, reason: str) -> HarnessError:
        look = f"look at its screen: gz-ia session attach {self._recorder.record.id}"
        return HarnessError("not_delivered", f"the message was not delivered: {reason}", look)


async def _until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    return condition()
