"""Ten times the sessions in one file, which is 145 times the pairs."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.pairs import GZ_IA, Row, Trial, compare, run
from benchmarks.repositories import add_session, edit, generate, settle
from benchmarks.scale import command


def in_one_file(path: Path, sessions: int) -> Trial:
    repo = generate(path, 500)
    for number in range(sessions):
        edit(add_session(repo, f"s{number}"), 1)
    settle()
    pairs = json.loads(run(repo, GZ_IA, "session", "overlap", "--json"))["pairs"]
    assert sum(bool(pair["conflicts"]) for pair in pairs) == sessions * (sessions - 1) // 2
    return command(repo, "overlap")


def measure(folder: Path) -> Iterator[Row]:
    many, few = in_one_file(folder / "thirty", 30), in_one_file(folder / "three", 3)
    yield from compare("`session overlap`, 30 sessions in one file", many, [("3 sessions", few, 12.0)], 5)
