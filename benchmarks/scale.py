"""Ten times the files, sessions and events."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import new, reviewing
from benchmarks.pairs import GZ_IA, Row, Trial, compare, peak_megabytes, timed
from benchmarks.repositories import add_session, edit, generate, settle
from harness.sessions.log import make_event

TENTH = "a tenth of that"
PRINT_A_GIGABYTE = "import sys\nfor _ in range(1024): sys.stdout.write(('x' * 127 + '\\n') * 8192)"


def files(folder: Path) -> Iterator[Row]:
    large, tenth = generate(folder / "large", 50_000), generate(folder / "tenth", 5000)
    for command in (("diff",), ("get", "--yes")):
        baseline = [(TENTH, reviewing(tenth, *command), 11.0)]
        yield from compare(f"`session {command[0]}`, 50,000 files", reviewing(large, *command), baseline, 3)
    yield from compare("`session new --no-start`, 50,000 files", new(large), [(TENTH, new(tenth), 11.0)], 3)


def command(repo: Path, *words: str) -> Trial:
    return lambda: timed(repo, GZ_IA, "session", *words)


def sessions(folder: Path) -> Iterator[Row]:
    many, tenth = generate(folder / "many", 500), generate(folder / "few", 500)
    for repo, count in ((many, 200), (tenth, 20)):
        for number in range(count):
            edit(add_session(repo, f"s{number}"), 2, first=number % 50)
    settle()
    yield from compare(
        "`session list`, 200 sessions", command(many, "list"), [(TENTH, command(tenth, "list"), 11.0)], 5
    )


def with_events(path: Path, count: int) -> Path:
    add_session(generate(path, 500), "s")
    event = make_event(
        "s", "PENDING", "tool.started", {"id": "t", "tool": "Bash", "input": {"command": "make"}}
    )
    with (path / ".git/harness/s.events.jsonl").open("a") as log:
        log.writelines([json.dumps(event) + "\n"] * count)
    return path


def events(folder: Path) -> Iterator[Row]:
    long, tenth = with_events(folder / "long", 10**6), with_events(folder / "short", 10**5)
    for words, target, rounds in (
        (("logs", "s"), 11.0, 3),
        (("metrics", "s"), 11.0, 7),
        (("list",), 1.1, 11),
    ):
        work = f"`session {words[0]}`, a million events"
        yield from compare(work, command(long, *words), [(TENTH, command(tenth, *words), target)], rounds)
    for work, words in (
        ("`session logs`, a million events", ("logs", "s")),
        ("`session metrics`, a million events", ("metrics", "s")),
        (
            "The supervisor, on that log, as its agent prints 1 GB",
            ("resume", "s", "--", sys.executable, "-c", PRINT_A_GIGABYTE),
        ),
    ):
        yield Row(work, "peak memory", peak_megabytes(long, GZ_IA, "session", *words), 100, " MB")


def measure(folder: Path) -> Iterator[Row]:
    for part in (sessions, events, files):
        yield from part(folder)
