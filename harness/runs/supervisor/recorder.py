"""Publish a run's events, write them to the log, and keep the session's record up to date."""

import json
import math
import os
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.secrets import mask
from harness.project.repository import Repository
from harness.runs.spec import RunSpec
from harness.sessions.log import RUN_TOPICS, append, apply_closing, closing_data, make_event, opening_data
from harness.sessions.paths import log_path, run_lock
from harness.sessions.records import editing
from harness.sessions.schema import Record, Run, Stage, State, now
from orchy import EventBus

LONGEST_MESSAGE = 64_000
_LONGEST_TEXT = 4_000
_MOST_ITEMS = 100
_DEEPEST = 12
# What a run changes in the record as it goes. Other commands change the rest meanwhile.
_RUN_FIELDS = (
    "state",
    "stage",
    "task",
    "activity",
    "last_message",
    "queued_messages",
    "totals",
    "conversations",
    "driver_memory",
    "leaks",
)


class Recorder:
    """Change `record` freely. `save` stores it: at once for a new state, otherwise about once a second."""

    def __init__(self, repo: Repository, record: Record, on_write_error: Callable[[Exception], None]) -> None:
        self.repo, self.record, self.bus = repo, record, EventBus()
        self.stage: Stage = "READ"
        self._on_write_error = on_write_error
        self._idle = self._asking = self._checking = self._closed = False
        self._saved = ""
        self._began = time.monotonic()
        for topic in RUN_TOPICS:
            self.bus.subscribe(topic, self._log)

    def begin(self, spec: RunSpec, socket_folder: Path, *, detached: bool, queues_messages: bool) -> None:
        with editing(self.repo, spec.session) as record:
            run = Run(
                n=record.run.n + 1 if record.run else 1,
                started=now(),
                interactive=spec.interactive,
                detached=detached,
                sandbox=spec.effective_sandbox,
                toolkits=list(spec.effective_toolkits),
                pid=os.getpid(),
                place=str(socket_folder),
                queues_messages=queues_messages,
            )
            if spec.prompt_is_task and not record.run:
                record.task = record.task or mask(spec.prompt)
            record.run, record.state, record.stage, record.activity = run, "running", "READ", None
            for name, value in spec.remembered().items():
                setattr(record, name, value)
            read = set(record.leaks) & set(record.dismissed)  # forgotten, so that one that recurs is shown
            record.leaks = [leak for leak in record.leaks if leak not in read]
            record.dismissed = [warning for warning in record.dismissed if warning not in read]
            if spec.fresh:
                record.conversations.pop(spec.driver, None)
                record.driver_memory.pop(spec.driver, None)
        self.record, self._run = record, run
        self.publish("run.started", **opening_data(record, run))

    def publish(self, type: str, /, **data: Any) -> None:
        self.bus.publish(type, mask(data))

    def note(self, message: str) -> None:
        self.publish("note", message=message)

    def enter_pending_stage(self) -> None:
        """Call this before the agent's first action that can change something or needs approval."""
        if self.stage == "READ":
            self.stage = self.record.stage = "PENDING"
            self.save()  # other commands log at the stage that the record shows

    def set_state(
        self, *, idle: bool | None = None, asking: bool | None = None, checking: bool | None = None
    ) -> None:
        self._idle = self._idle if idle is None else idle
        self._asking = self._asking if asking is None else asking
        self._checking = self._checking if checking is None else checking
        working: State = "checking" if self._checking else "running"
        state: State = "needs_approval" if self._asking else "idle" if self._idle else working
        if state != self.record.state:
            self.record.state = state
            self.save()
            self.bus.publish("state.changed", {"state": state})

    def save(self) -> None:
        content = json.dumps(self.record.model_dump(include=set(_RUN_FIELDS)))
        if self._closed or not self.repository_exists() or content == self._saved:
            return
        try:
            with editing(self.repo, self.record.id) as stored:
                self._copy_to(stored)
            self._saved = content
        except (OSError, HarnessError) as error:
            self._on_write_error(error)

    def repository_exists(self) -> bool:
        """False once the repository has been moved or deleted. Writing would then make its folders anew."""
        if not (found := run_lock(self.repo, self.record.id).exists()):
            self._on_write_error(FileNotFoundError(f"{self.repo.state} is gone"))
        return found

    def close(self, state: State, reason: str | None, exit_code: int | None) -> None:
        """The log is closed first: if we die in between, `close_lost_run` finishes the record from it."""
        self.save()
        seconds = time.monotonic() - self._began
        reason = shorten(mask(reason), _LONGEST_TEXT)
        data = closing_data(self._run.n, state, reason, exit_code, self.stage, seconds)
        self.stage = "FINISH"
        self.bus.publish("run.finished", data)
        if not self._closed:
            raise HarnessError(
                "system",
                f"the run of session {self.record.id} has ended, but its log cannot be written",
                "its work is in the worktree; free some disk space if need be, then: gz-ia session list",
            )
        with editing(self.repo, self.record.id) as stored:
            self._copy_to(stored)
            apply_closing(stored, now(), data)

    def _copy_to(self, stored: Record) -> None:
        for field in _RUN_FIELDS:
            setattr(stored, field, getattr(self.record, field))

    def _log(self, topic: str, data: dict[str, Any]) -> None:
        if self._closed or not self.repository_exists():
            return
        # `make_event` masks secrets. Shortening first could leave half of one unmasked.
        event = make_event(self.record.id, self.stage, topic, data)
        limit = LONGEST_MESSAGE if topic in ("message", "note") else _LONGEST_TEXT
        if (short := shorten(event["data"], limit)) != event["data"]:
            event["data"] = {**short, "cut": True}
        try:
            append(log_path(self.repo, self.record.id), event)
            self._closed = topic == "run.finished"
        except OSError as error:
            self._on_write_error(error)


def shorten(value: Any, limit: int, depth: int = 0) -> Any:
    """A value of bounded size that any JSON reader accepts. Whatever is left out is marked."""
    if isinstance(value, str):
        extra = len(value) - limit
        return f"{value[:limit]}… [cut: {extra} more characters]" if extra > 0 else value
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if not isinstance(value, dict | list | tuple):
        return shorten(str(value), limit)
    if depth >= _DEEPEST:
        return "… [cut]"
    rest = f"[cut: {len(value) - _MOST_ITEMS} more]" if len(value) > _MOST_ITEMS else None
    if isinstance(value, dict):
        kept = islice(value.items(), _MOST_ITEMS)
        pairs = {shorten(str(key), limit): shorten(item, limit, depth + 1) for key, item in kept}
        return pairs | ({"…": rest} if rest else {})
    return [shorten(item, limit, depth + 1) for item in value[:_MOST_ITEMS]] + ([f"… {rest}"] if rest else [])
