"""The append-only event log, `<id>.events.jsonl`."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.core.files import private_dir
from harness.core.secrets import mask
from harness.project.repository import Repository
from harness.sessions.paths import log_path
from harness.sessions.records import load
from harness.sessions.schema import FORMAT, Record, Run, Stage, State, now

# {"v", "ts", "session", "stage", "type", "data"}. A plain dict, since a log may hold millions.
Event = dict[str, Any]

# What a supervisor logs of its run.
RUN_TOPICS = (
    *("run.started", "run.finished", "message", "tool.started", "tool.finished", "tool.health", "usage"),
    *("approval.requested", "approval.decided", "turn.finished", "note", "leak", "network.refused"),
    "round.finished",
)

_BLOCK = 1 << 16


def make_event(session: str | None, stage: Stage | None, type: str, data: Mapping[str, Any]) -> Event:
    return {
        "v": FORMAT,
        "ts": now(),
        "session": session,
        "stage": stage,
        "type": type,
        "data": mask({**data}),
    }


def append(path: Path, *events: Event) -> None:
    line = b"".join(json.dumps(event).encode() + b"\n" for event in events)
    private_dir(path.parent)
    with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            line = b"\n" + line  # a crash tore the last line, which must not take this one with it
        file.write(line)


def log_event(repo: Repository, session: str, type: str, **data: Any) -> None:
    """Log what a command did, at the stage that the session has reached."""
    append(log_path(repo, session), make_event(session, load(repo, session).stage or "READ", type, data))


def read_from(path: Path, offset: int = 0) -> Iterator[tuple[Event, int]]:
    """Each whole event from `offset` on, with the offset that follows it."""
    return ((event, end) for event, _, end in read_lines(path, offset))


def read_lines(path: Path, offset: int = 0) -> Iterator[tuple[Event, bytes, int]]:
    """The same, with each event's line as it is stored."""
    if not path.exists():
        return
    with path.open("rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            offset += len(line)
            if event := _parse(line):
                yield event, line, offset


def as_json_line(event: Event, stored: bytes) -> bytes:
    """Encoding takes longer than parsing, so a line that looks as `append` writes it is passed on."""
    if stored.startswith(b'{"v": ') and stored.endswith(b"}}\n") and stored.isascii():
        return stored
    return json.dumps(event).encode() + b"\n"


def read_backwards(path: Path) -> Iterator[Event]:
    """The events, newest first, reading no more of the file than the caller asks for."""
    if not path.exists():
        return
    with path.open("rb") as file:
        position, rest = file.seek(0, os.SEEK_END), b""
        while position:
            size = min(position, max(_BLOCK, len(rest)))
            position = file.seek(position - size)
            lines = (file.read(size) + rest).split(b"\n")
            rest = lines.pop(0) if position else b""
            yield from filter(None, map(_parse, reversed(lines)))


def _parse(line: bytes) -> Event | None:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    whole = isinstance(event, dict) and isinstance(event.get("data"), dict)
    return event if whole and isinstance(event.get("type"), str) and "ts" in event else None


def opening_data(record: Record, run: Run) -> dict[str, Any]:
    """The data of a `run.started` event."""
    how = run.model_dump(include={"interactive", "detached", "sandbox", "pid"})
    return {"run": run.n, "driver": record.driver, "mode": record.mode, "model": record.model, **how}


def closing_data(
    run: int, state: State, reason: str | None, exit_code: int | None, stage: str | None, seconds: float
) -> dict[str, Any]:
    """The data of a `run.finished` event."""
    ok = state == "finished"
    return {
        "run": run,
        "status": "OK" if ok else "FAILED",
        "state": state,
        "exit_code": exit_code,
        "reason": reason,
        "failed_stage": None if ok else stage or "READ",
        "duration_s": round(max(seconds, 0), 3),
    }


def apply_closing(record: Record, ts: str, data: dict[str, Any]) -> None:
    """Bring the record into line with its `run.finished` event."""
    assert record.run
    record.state, record.stage, record.activity = data["state"], "FINISH", None
    record.run.finished, record.run.exit_code, record.run.reason = ts, data["exit_code"], data["reason"]
    if data["state"] == "lost":  # its last reports may have gone with its supervisor
        record.totals.unreported = ["cost", "tokens"]
    record.totals.duration_s = round((record.totals.duration_s or 0) + data["duration_s"], 3)
