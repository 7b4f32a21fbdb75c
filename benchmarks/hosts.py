"""Many shell sessions on one SSH host, beside as many local ones. It needs scripts/install-engines."""

import fcntl
import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.pairs import GZ_IA, Row, compare, run, timed
from benchmarks.queue import tasks
from benchmarks.repositories import generate
from tests.hosts.sshd import Sshd

WORK = "echo done > $GZ_IA_SESSION.txt; flock --shared $0 true"


def measure(folder: Path, count: int = 50, rounds: int = 11) -> Iterator[Row]:

    box = Sshd(folder / "box", Path.home(), os.environ["PATH"])
    try:
        yield from on_host(folder, [*box.near.enter, GZ_IA], count, rounds)
        yield Row(f"{count} sessions on an SSH host", "ssh logins", box.connections, 1, "")
    finally:
        box.close()


def on_host(folder: Path, gz_ia: Sequence[str], count: int, rounds: int) -> Iterator[Row]:
    there, here = generate(folder / "there", 500), generate(folder / "here", 500)
    work, gate = f"{count} sessions on an SSH host", folder / "box/gate"

    def batch(repo: Path, host: str) -> float:
        flags = ("--group", "g", "--jobs", str(count), "--driver", "shell", "--mode", "autonomous")
        command = ("sh", "-c", WORK, str(gate))
        return timed(repo, *gz_ia, "batch", "-", "--host", host, *flags, "--", *command, stdin=tasks(count))

    def listed(repo: Path, state: str) -> list[str]:
        sessions = json.loads(run(repo, *gz_ia, "list", "--state", state, "--json"))["sessions"]
        return [session["id"] for session in sessions]

    def lists(state: str) -> list[Row]:
        local = (f"{count} local ones", lambda: timed(here, *gz_ia, "list"), 2.0)
        return compare(
            f"`session list`, {work}, {state}", lambda: timed(there, *gz_ia, "list"), [local], rounds
        )

    with gate.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # the runs end when it is closed
        yield Row(work, "until `batch` has handed them over", batch(there, "box"), None, " s")
        batch(here, "local")
        while any(len(listed(repo, "running")) < count for repo in (there, here)):
            assert not any(listed(repo, "failed,lost,stopped") for repo in (there, here))
            time.sleep(2)
        yield from lists("running")
    for repo in (there, here):
        run(repo, *gz_ia, "wait", "--group", "g")
    yield from lists("finished")
    sessions = listed(there, "finished")
    run(there, *gz_ia, "get", *sessions, "--yes")
    landed = sum((there / f"{session}.txt").exists() for session in sessions)
    yield Row(work, "those that did not land", count - landed, 0, "")
