"""Tell the human about events, on the desktop and through their command. A burst is one notice.

Every supervisor of this user drops its events in one folder. The first of a burst also starts this
module as a detached process, which waits for the rest, sends the notice and exits.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.core import platforms
from harness.core.errors import HarnessError
from harness.core.files import locked, release, user_state_dir, write_atomically
from harness.core.process_groups import signal_group
from harness.core.secrets import mask, without_secrets
from harness.core.text import one_line, printable
from harness.project.config import load_config
from harness.project.settings import NotifySettings
from harness.sessions.schema import now

Event = dict[str, Any]

# In seconds. A burst ends when it has been quiet for the first, or has lasted for the second.
_QUIET, _LONGEST_BURST = 2.0, 10.0
_TIMEOUT = 30.0
_MOST_LINES = 5
# The most urgent first.
_WORDS = {
    "needs_approval": "needs approval",
    "failed": "failed",
    "lost": "was lost",
    "idle": "is idle",
    "finished": "finished",
}


def post_state(
    checkout: Path, session: str, state: str, detail: str | None, approval: str | None = None
) -> None:
    event = {"ts": now(), "repository": str(checkout), "session": session, "state": state}
    post(event | {"detail": one_line(printable(mask(detail or "")), 160), "approval": approval})


def post(event: Event) -> None:
    """Returns at once. The event's text must be masked already: only its run knows its secrets."""
    name = f"{time.time_ns()}-{os.urandom(4).hex()}.json"
    write_atomically(_folder() / name, json.dumps(event), durable=False)
    # Whoever holds the lock reads the folder after letting go of it, and so finds this event.
    with suppress(BlockingIOError), locked(_folder() / "lock", wait=False) as lock:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "harness.runs.notifier", str(lock)],
            cwd="/",
            env=without_secrets(os.environ),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=(lock,),
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()  # or it would stay a zombie


def send(settings: NotifySettings, events: list[Event]) -> None:
    """Send one notice, wait for the notifiers, and keep what went wrong for `doctor`."""
    notice = _notice(events)
    notifiers = []
    if settings.desktop:
        argv = platforms.desktop_notice(notice["title"], notice["text"])
        notifiers.append((argv[0], argv, ""))
    if settings.command:
        notifiers.append(("the command", ["/bin/sh", "-c", settings.command], json.dumps(notice) + "\n"))
    with ThreadPoolExecutor() as pool:  # one that hangs must not hold up the other
        problems = list(filter(None, pool.map(lambda notifier: _run(*notifier), notifiers)))
    write_atomically(_folder() / "problems", "\n".join(problems), durable=False)


def last_problems() -> list[str] | None:
    """What went wrong with the latest notice. None before the first."""
    with suppress(OSError):
        return (_folder() / "problems").read_text("utf-8").splitlines()
    return None


def _folder() -> Path:
    return user_state_dir() / "notices"


def _notice(events: list[Event]) -> dict[str, Any]:
    """The most urgent event, with words for all of them. The title holds nothing that an agent wrote."""
    latest = {(event["repository"], event["session"]): event for event in events}
    shown = sorted(latest.values(), key=lambda event: list(_WORDS).index(event["state"]))
    headlines = [f"{event['session']} {_WORDS[event['state']]}" for event in shown]
    if len(shown) == 1:
        title, lines = headlines[0], [shown[0]["detail"]]
    else:
        title = f"{headlines[0]}, and {len(shown) - 1} more"
        lines = [": ".join(filter(None, (h, e["detail"]))) for h, e in zip(headlines, shown, strict=True)]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
    return {**shown[0], "title": f"gz-ia: {title}", "text": "\n".join(lines), "events": events}


def _run(name: str, argv: list[str], stdin: str) -> str | None:
    """Files stand in for pipes, which a notifier could leave unread, or open in a child."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
        given.write(stdin.encode())
        given.seek(0)
        try:
            process = subprocess.Popen(
                argv,
                cwd=Path.home(),
                env=without_secrets(os.environ),
                stdin=given,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            return f"{name} could not be started: {error.strerror}"
        try:
            code = process.wait(_TIMEOUT)
        except subprocess.TimeoutExpired:
            return f"{name} was ended after {_TIMEOUT:g} s"
        finally:
            if process.returncode is None:
                signal_group(process.pid, signal.SIGKILL, reaped=False)
                process.wait()
        errors.seek(0)
        said = one_line(printable(mask(errors.read(1 << 16).decode(errors="replace"))), 200)
    return ": ".join(filter(None, (f"{name} exited with code {code}", said))) if code else None


def _waiting() -> list[Path]:
    return sorted(_folder().glob("[0-9]*.json"))


def _take_burst(lock: int) -> list[Event]:
    deadline, seen = time.monotonic() + _LONGEST_BURST, None
    while time.monotonic() < deadline and seen != (seen := _waiting()):
        time.sleep(_QUIET)
    release(lock)
    events = []
    for path in _waiting():
        with suppress(OSError, ValueError):
            content = path.read_bytes()
            path.unlink()  # fails if the next burst's process has taken it
            events.append(json.loads(content))
    return events


if __name__ == "__main__":
    if burst := _take_burst(int(sys.argv[1])):
        with suppress(HarnessError):  # every command reports a broken configuration
            send(load_config(None).notify, burst)
