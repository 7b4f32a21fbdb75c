"""Printing a long log, against only parsing it."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.pairs import Row, compare, timed
from benchmarks.scale import command, with_events

PARSE_LINES = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def measure(folder: Path) -> Iterator[Row]:
    repo = with_events(folder / "logs", 10**6)
    loop = (sys.executable, "-c", PARSE_LINES, repo / ".git/harness/s.events.jsonl")
    baseline = [("a Python loop of `json.loads`", lambda: timed(repo, *loop), 2.0)]
    yield from compare(
        "`session logs --json`, a million events", command(repo, "logs", "s", "--json"), baseline, 3
    )
