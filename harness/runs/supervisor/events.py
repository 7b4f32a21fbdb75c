"""Turn a driver's events into log entries, totals and the session's state."""

import asyncio
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from drivers import Decision, Translator, events
from harness.core.secrets import mask
from harness.core.text import call_subject, one_line
from harness.runs.supervisor.approvals import Inbox
from harness.runs.supervisor.recorder import LONGEST_MESSAGE, Recorder, shorten
from harness.runs.tool_host import Answer

UNCONFIRMED = "the agent never confirmed that it had loaded this run's settings, so its mode did not hold"
_MOST_READ_ERRORS = 3
_MOST_OPEN_TOOLS = 1000


class EventHandler:
    def __init__(
        self,
        recorder: Recorder,
        inbox: Inbox,
        translator: Translator,
        *,
        handshake: bool,
        abort: Callable[[str], None],
    ) -> None:
        self.translator = translator
        self.confirmed = not handshake
        self.has_reported = False
        """Whether the agent has reported anything. Until then it may sit at a dialog of its own."""
        self.working = True
        self.work_events = 0
        """Counts turn and tool events, so that `send` can tell that its message began a turn."""
        self.has_acted = False
        """Whether the model has said anything or called a tool."""
        self.turn_ended = asyncio.Event()
        self.writes: set[str] = set()
        """What file tools have written since the last check for writes outside the worktree."""
        self._recorder, self._inbox, self._abort = recorder, inbox, abort
        self._about_to_write: dict[str, tuple[str, ...]] = {}
        self._read_errors = 0
        self._aborted = False

    def line(self, line: str) -> None:
        self._translate(lambda: self.translator.line(line))

    def poll(self) -> None:
        self._translate(self.translator.poll)
        with self._skipping_errors():
            self._store_driver_memory()

    async def hook(self, payload: dict[str, Any]) -> str:
        """The reply to a hook. Whatever is raised here makes the hook command refuse."""
        hook = self.translator.hook(payload)
        for event in hook.events:
            self._handle(event)
        if (request := hook.request) or hook.call:
            self._require_handshake()
        if self._aborted:
            raise PermissionError(UNCONFIRMED)
        if not request:
            answer = self._inbox.by_rule(hook.call) if hook.call else None
        elif self._recorder.record.mode == "readonly":
            self._recorder.note(f"denied in readonly mode: {summarize_call(request.tool, request.input)}")
            answer = Answer(False, "this session is readonly")
        else:
            answer = await self._inbox.ask(request.tool, request.input, call=hook.call)
        if not answer:
            return self.translator.reply(payload, None)
        reason = answer.reason or ("" if answer.allowed else "the user said no")
        return self.translator.reply(payload, Decision(answer.allowed, reason))

    def _translate(self, source: Callable[[], Iterable[events.Event]]) -> None:
        with self._skipping_errors():
            for event in source():
                with self._skipping_errors():
                    self._handle(event)

    @contextmanager
    def _skipping_errors(self) -> Iterator[None]:
        """Agents change their output without notice, so what the driver cannot read does not end the run."""
        try:
            yield
        except Exception as error:
            self._read_errors += 1
            if self._read_errors <= _MOST_READ_ERRORS:
                self._recorder.note(f"skipped output that the driver could not read: {summary(repr(error))}")

    def _store_driver_memory(self) -> None:
        record = self._recorder.record
        if self.translator.memory or record.driver in record.driver_memory:
            record.driver_memory[record.driver] = mask(json.loads(json.dumps(self.translator.memory)))

    def _handle(self, event: events.Event) -> None:
        recorder, record = self._recorder, self._recorder.record
        if not self.has_reported:
            self.has_reported, record.activity = True, None
        match event:
            case events.Ready():
                self._ready()
            case events.Conversation(id) if record.conversations.get(record.driver) != id:
                record.conversations[record.driver] = str(id)
                recorder.save()
            case events.Message(text, role):
                recorder.publish("message", role=role, text=text)
                if role == "user":
                    self._take_as_task(text.strip())
                if role == "assistant" and text.strip():
                    record.last_message = shorten(mask(text), LONGEST_MESSAGE)
                    self.has_acted = True
                    self._require_handshake()
            case events.TurnStarted():
                self._mark_working()
            case events.ToolStarted():
                self._tool_started(event)
            case events.ToolFinished(id, tool, ok, output):
                recorder.publish("tool.finished", id=id, tool=tool, ok=ok, output=output)
                written = self._about_to_write.pop(id, ())
                self.writes.update(written if ok else ())
            case events.Asking(tool, input):
                self._inbox.dialog_opened(tool, input)
            case events.Answered(allowed):
                self._inbox.dialog_closed(allowed)
            case events.TurnFinished():
                self._turn_finished()
            case events.Usage():
                for name, amount in vars(event).items():
                    self._add(name, amount)
                self._recorder.publish("usage", **vars(event))
            case events.Note(text):
                recorder.note(text)
                record.activity = summary(text)

    def _take_as_task(self, prompt: str) -> None:
        """The first prompt typed in the agent's own screen. One that we gave it may be a handover."""
        record = self._recorder.record
        is_command = re.fullmatch(r"/[\w:-]+", prompt)  # such as /model
        if prompt and not (record.task or self.translator.intent.prompt or is_command):
            record.task = shorten(mask(prompt), LONGEST_MESSAGE)
            self._recorder.save()

    def _ready(self) -> None:
        self.confirmed = True
        intent = self.translator.intent
        if intent.interactive and not intent.prompt and not self.work_events:
            self.working = False
            self._recorder.set_state(idle=True)

    def _tool_started(self, event: events.ToolStarted) -> None:
        self.has_acted = True
        self._mark_working()
        if event.mutates:
            self._recorder.enter_pending_stage()
        self._recorder.publish("tool.started", id=event.id, tool=event.tool, input=event.input)
        self._recorder.record.activity = summarize_call(event.tool, event.input)
        self._add("tool_calls", 1)
        if event.writes and len(self._about_to_write) < _MOST_OPEN_TOOLS:
            self._about_to_write[event.id] = event.writes

    def _turn_finished(self) -> None:
        self._inbox.dialog_closed(None)
        self._add("turns", 1)
        self._add("tool_calls", 0)  # an agent that reports turns reports tools too, so this is now known
        self._recorder.publish("turn.finished", turn=self._recorder.record.totals.turns)
        self._recorder.record.activity = None
        self.work_events += 1
        self.working = False
        self.turn_ended.set()

    def _mark_working(self) -> None:
        self.work_events += 1
        self.working = True
        self._recorder.set_state(idle=False)
        self._require_handshake()

    def _require_handshake(self) -> None:
        if not self.confirmed:
            self._aborted = True
            self._abort(UNCONFIRMED)

    def _add(self, name: str, amount: float | None) -> None:
        totals = self._recorder.record.totals
        if amount is not None and math.isfinite(amount):
            total = (getattr(totals, name) or 0) + amount
            setattr(totals, name, round(total, 9) if name == "cost_usd" else int(total))


def summary(text: str) -> str:
    return one_line(mask(text), 160)


def summarize_call(tool: str, input: dict[str, Any]) -> str:
    """A tool call in one line, such as `Bash: npm test`."""
    subject = call_subject(input)
    return summary(f"{tool}: {subject}" if subject else tool)
