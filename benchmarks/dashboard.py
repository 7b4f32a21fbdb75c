"""The dashboard with 50 sessions, on a 200x60 pseudo-terminal: from a key to the bytes that answer it."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.pairs import GZ_IA, Row, compare, timed
from benchmarks.repositories import add_session, edit, generate, settle

SESSIONS, FILES, DIFF_LINES = 50, 1000, 20_000
IDLE_SECONDS = 30
BARE = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("drawn")

Bare().run()
"""


class Terminal:
    def __init__(self, cwd: Path, *argv: str) -> None:
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
        self.process = subprocess.Popen(
            argv, cwd=cwd, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
        )
        os.close(theirs)

    def answer(self, key: str, expected: str) -> float:
        """Press a key, and return the seconds until `expected` is written."""
        start, output = time.perf_counter(), b""
        os.write(self._ours, key.encode())
        while expected.encode() not in output:
            if not select.select([self._ours], [], [], 60)[0]:
                raise RuntimeError(f"{key!r} was not answered with {expected!r}")
            output += os.read(self._ours, 1 << 16)
        return time.perf_counter() - start

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._ours], [], [], left)[0]:
                os.read(self._ours, 1 << 16)

    def processor_seconds(self) -> float:
        """Its own, and that of the git processes that it has waited for."""
        return sum(psutil.Process(self.process.pid).cpu_times()[:4])

    def close(self) -> None:
        self.process.kill()
        os.close(self._ours)
        self.process.wait()


def first_frame(cwd: Path, expected: str, *argv: str) -> float:
    start = time.perf_counter()
    with closing(Terminal(cwd, *argv)) as terminal:
        terminal.answer("", expected)
        return time.perf_counter() - start


def keys(work: str, terminal: Terminal, presses: list[tuple[str, str]]) -> Row:
    times = []
    for key, expected in presses:
        terminal.rest(0.3)
        times.append(terminal.answer(key, expected) * 1000)
    slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
    detail = f"{statistics.median(times):.0f} ms, of {len(times)} keys"
    return Row(f"Dashboard: {work}", "95th percentile", slow, 50, " ms", detail)


def measure(folder: Path) -> Iterator[Row]:
    repository = generate(folder / "repository", FILES)
    names = [f"work-{n:02}" for n in range(SESSIONS)]
    worktrees = [add_session(repository, name) for name in names]
    for n, worktree in enumerate(worktrees[:-1]):
        edit(worktree, 3, first=2 * n)
    lines = (f"long_{n} = compute({n}, 'text')  # mark{n}.\n" for n in range(DIFF_LINES))
    (worktrees[-1] / "long.py").write_text("".join(lines))
    settle(*worktrees)
    names.reverse()  # as they are listed

    yield from compare(
        f"Dashboard: first frame, listing {SESSIONS} sessions",
        lambda: first_frame(repository, names[10], GZ_IA),
        [("a bare Textual app", lambda: first_frame(repository, "drawn", sys.executable, "-c", BARE), 1.5)],
        rounds=15,
    )
    with closing(Terminal(repository, GZ_IA)) as terminal:
        terminal.rest(15)  # in which every session is counted
        spent = terminal.processor_seconds()
        terminal.rest(IDLE_SECONDS)
        share = (terminal.processor_seconds() - spent) / IDLE_SECONDS * 100
        yield Row(
            "Dashboard: when nothing happens", "one core", share, 5, "%", f"over {IDLE_SECONDS} s, with git"
        )

        moves = [*(("j", name) for name in names[1:31]), *(("k", name) for name in names[29::-1])]
        yield keys("moving in the list", terminal, [(key, f"read {name}") for key, name in moves])
        panes = [("3", "session logs"), ("5", "session metrics"), ("1", "session read")]
        yield keys("changing pane", terminal, panes * 7)
        dialogs = {"x": "Remove work", "m": "Message to", "n": "New session", "?": "Actions, and"}
        presses = [press for opening in dialogs.items() for press in (opening, ("\x03", "STATE"))]
        yield keys("opening and closing dialogs", terminal, presses * 5)

        def open_diff() -> float:
            seconds = terminal.answer("d", "mark9.")
            terminal.rest(0.5)
            terminal.answer("1", "session read")
            terminal.rest(0.5)
            return seconds

        command = (
            "`session diff`, piped",
            lambda: timed(repository, GZ_IA, "session", "diff", names[0]),
            1.0,
        )
        yield from compare(f"Dashboard: opening a {DIFF_LINES:,}-line diff", open_diff, [command], rounds=7)
        terminal.answer("d", "mark9.")
        ends = [("G", f"mark{DIFF_LINES - 1}."), ("\x1b[H", "mark9.")]
        yield keys("jumping about in that diff", terminal, ends * 10)
