"""Time two things in turn, so that whatever else the machine does slows both alike."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.core import platforms

GZ_IA = str(Path(sys.executable).with_name("gz-ia"))

# Does the work once and returns its seconds, so that it can prepare and tidy up off the clock.
Trial = Callable[[], float]


@dataclass(frozen=True)
class Row:
    work: str
    baseline: str
    value: float
    target: float | None
    unit: str = "x"
    detail: str = ""

    def __str__(self) -> str:
        verdict = "" if self.target is None else "met" if self.value <= self.target else "MISSED"
        target = "none" if self.target is None else f"{self.target:g}{self.unit}"
        cells = (self.work, self.baseline, f"{self.value:.2f}{self.unit}", target, verdict, self.detail)
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | Baseline | Result | Target | Verdict | Medians |\n|---|---|---|---|---|---|"


def run(cwd: Path, *argv: str | Path) -> str:
    result = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{argv} exited with {result.returncode}: {result.stderr}")
    return result.stdout


def timed(cwd: Path, *argv: str | Path, stdin: bytes = b"") -> float:
    start = time.perf_counter()
    subprocess.run(argv, cwd=cwd, input=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start


def compare(
    work: str, ours: Trial, baselines: Sequence[tuple[str, Trial, float | None]], rounds: int
) -> list[Row]:
    """One row for each (name, trial, target): the median of the rounds' ratios. The order rotates."""
    trials = [ours, *(trial for _, trial, _ in baselines)]
    times: list[list[float]] = [[] for _ in trials]
    for round in range(-1, rounds):  # the first only warms the caches
        for index in ((round + step) % len(trials) for step in range(len(trials))):
            seconds = trials[index]()
            times[index] += [seconds] if round >= 0 else []
    return [
        Row(
            work,
            name,
            statistics.median(a / b for a, b in zip(times[0], theirs, strict=True)),
            target,
            detail=f"{statistics.median(times[0]) * 1000:.0f} / {statistics.median(theirs) * 1000:.0f} ms",
        )
        for (name, _, target), theirs in zip(baselines, times[1:], strict=True)
    ]


# A child starts out as large as its parent, so a small Python stands between us and the command.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(cwd: Path, *argv: str | Path) -> float:
    """The largest resident size of the command or of any child that it waited for."""
    unit = 1024 if platforms.is_linux() else 1
    return int(run(cwd, sys.executable, "-S", "-c", _MEASURE, *argv)) * unit / 2**20


def seal(home: Path) -> None:
    """From here on, this process and its children have a scratch HOME and no other variable of the user's."""
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(
        HOME=str(home), PATH=path, LANG="C.UTF-8", TERM="xterm-256color", GIT_CONFIG_NOSYSTEM="1"
    )
    home.mkdir(parents=True, exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Benchmark\nemail = benchmark@example.com\n[gc]\nauto = 0\n"
    )
