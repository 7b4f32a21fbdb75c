"""A batch of trivial tasks, beside `xargs` over `session new`."""

import itertools
import json
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from benchmarks.pairs import GZ_IA, Row, compare, run, timed
from benchmarks.repositories import generate

JOBS = 4
CONFIG = """
driver = "trivial"
mode = "autonomous"
[drivers.trivial]
command = ["true"]
prompt = ["{prompt}"]
modes.autonomous = []
"""


def tasks(count: int) -> bytes:
    return "".join(f"task {number}\n" for number in range(count)).encode()


def most_at_once(repo: Path) -> int:
    """From the runs' own timestamps, so that no overlap is too short to be seen."""
    sessions = json.loads(run(repo, GZ_IA, "list", "--json"))["sessions"]
    assert all(session["state"] == "finished" for session in sessions)
    changes = ((s["run"][when], step) for s in sessions for when, step in (("started", 1), ("finished", -1)))
    return max(itertools.accumulate(step for _, step in sorted(changes)))


def speed(folder: Path, count: int, rounds: int) -> Iterator[Row]:
    empty, repo, peaks = generate(folder / "empty", 100), folder / "repo", []

    def afresh(work: Callable[[], float]) -> float:
        shutil.rmtree(repo, ignore_errors=True)
        shutil.copytree(empty, repo)
        return work()

    def batch() -> float:
        seconds = timed(repo, GZ_IA, "batch", "-", "--group", "g", "--jobs", str(JOBS), stdin=tasks(count))
        seconds += timed(repo, GZ_IA, "wait", "--group", "g")
        peaks.append(most_at_once(repo))
        return seconds

    def xargs() -> float:
        new = (GZ_IA, "session", "new", "--headless", "-p", "{}")
        return timed(repo, "xargs", f"-P{JOBS}", "-I{}", *new, stdin=tasks(count))

    work, baseline = f"{count} trivial tasks, {JOBS} at a time", f"`xargs -P{JOBS}` over `session new`"
    yield from compare(work, lambda: afresh(batch), [(baseline, lambda: afresh(xargs), 1.2)], rounds)
    yield Row(work, "the most runs live at once", max(peaks), JOBS, "")


def waiting(folder: Path, count: int) -> Iterator[Row]:
    """Every task waits for a session that never starts."""
    repo, plan = generate(folder / "waiting", 100), folder / "plan.toml"
    run(repo, GZ_IA, "new", "--name", "never", "--no-start")
    plan.write_text(
        "".join(f'[[task]]\nafter = "never"\nprompt = "{n} {"word " * 200}"\n' for n in range(count))
    )
    run(repo, GZ_IA, "batch", plan)
    try:
        time.sleep(5)  # until it has read every record
        everything = psutil.process_iter(["environ"])
        ours = [each for each in everything if (each.info["environ"] or {}).get("HOME") == str(Path.home())]
        ours = [each for each in ours if each != psutil.Process()]
        work = f"{count:,} waiting tasks, of 1 KB each"
        yield Row(work, "processes", len(ours), 1, "")
        yield Row(work, "resident memory", sum(each.memory_info().rss for each in ours) / 2**20, 60, " MB")
        yield Row(work, "one core", sum(each.cpu_percent(10) for each in ours), None, "%", "over 10 s")
    finally:
        run(repo, GZ_IA, "stop", "--all")


def measure(folder: Path, count: int = 200, most: int = 1000, rounds: int = 1) -> Iterator[Row]:
    config = Path.home() / ".config/gz-ia/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(CONFIG)
    yield from speed(folder, count, rounds)
    yield from waiting(folder, most)
