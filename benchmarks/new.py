"""`session new --no-start`, with and without a spare worktree, against plain git and agent-worktree."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import NEW, PEER, creating, fresh_name, new, peer, worktree_called
from benchmarks.pairs import GZ_IA, Row, Trial, compare, run
from benchmarks.repositories import generate

GIT = "`git worktree add -b`"


def prepare(repo: Path) -> dict[str, str]:
    """Also waits for the process that replaces a spare, which would slow whatever is timed next."""
    (spare,) = json.loads(run(repo, GZ_IA, "session", "prepare", "--json"))["spares"]
    return dict(spare)


def with_spare(repo: Path) -> Trial:
    def trial() -> float:
        spare = Path(prepare(repo)["path"])
        seconds = new(repo)()
        assert not spare.exists()
        prepare(repo)
        return seconds

    return trial


def before_the_next_spare(repo: Path) -> Trial:
    def trial() -> float:
        prepare(repo)
        first = fresh_name()
        seconds = creating(repo, *NEW, "{}", before=lambda: run(repo, *NEW, first))()
        shutil.rmtree(worktree_called(repo, first) / "src")
        prepare(repo)
        return seconds

    return trial


def megabytes(folder: Path | str) -> float:
    return int(run(Path("/"), "du", "-sk", folder).split()[0]) / 1024


def measure_size(
    repo: Path, files: str, rounds: int, *, without: float, with_one: float, against_peer: float | None
) -> Iterator[Row]:
    work = f"`session new --no-start`, {files} files"
    plain = creating(repo, "git", "worktree", "add", "-q", "-b", "{}", f"{repo}-plain/{{}}")
    baselines: list[tuple[str, Trial, float | None]] = [(GIT, plain, without)]
    baselines += [(PEER, creating(repo, wt, "new", "{}"), against_peer)] if (wt := peer()) else []
    yield from compare(f"{work}, no spare", new(repo), baselines, rounds)

    (repo / ".harness/config.toml").write_text("spare = 1\n")
    yield from compare(f"{work}, with a spare", with_spare(repo), [(GIT, plain, with_one)], rounds)
    second = "A second one at once, before the next spare is ready"
    yield from compare(second, before_the_next_spare(repo), [(GIT, plain, None)], rounds // 2 + 1)
    cost = megabytes(prepare(repo)["path"]) + megabytes(repo / ".git/harness/.spares")
    tracked = megabytes(repo / "src")
    yield Row(
        "That spare, on disk",
        "the tracked files",
        cost / tracked,
        None,
        detail=f"{cost:.0f} / {tracked:.0f} MB",
    )


def measure(folder: Path) -> Iterator[Row]:
    medium = generate(folder / "medium", 5000)
    yield from measure_size(medium, "5,000", 11, without=1.3, with_one=0.9, against_peer=None)
    large = generate(folder / "large", 50_000)
    yield from measure_size(large, "50,000", 5, without=0.95, with_one=0.2, against_peer=1.0)
