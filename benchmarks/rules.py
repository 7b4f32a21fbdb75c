"""What the approval rules add to a tool call: all that the supervisor does to decide one."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.pairs import Row
from benchmarks.repositories import add_session, generate
from drivers import Call
from harness.project.config import load_config
from harness.project.repository import find_repository
from harness.runs.approval_rules import ApprovalRules
from harness.sessions.records import load
from harness.sessions.rules import keep

RULES = ["@read-only", "@edits", "@check", "pytest *", *(f"make target{n}" for n in range(46))]
COMMAND = "bash -lc 'git status -s && git log --oneline -5 | head -3; grep -rn TODO . | wc -l; pytest 2>&1'"


def measure(folder: Path) -> Iterator[Row]:
    add_session(checkout := generate(folder / "rules", 500), "s")
    (checkout / ".harness/config.toml").write_text('[approvals]\ndeny = ["rm -rf *", "git push *"]\n')
    repo = find_repository(checkout)
    keep(repo, None, RULES)
    rules = ApprovalRules(repo, load_config(repo), load(repo, "s"))
    rules.prepare()
    root = rules.worktree.root
    for work, call in {
        "50 rules, on a line of six commands": Call(command=COMMAND, folder=root),
        "50 rules, on an edit": Call(edits=("src/new/file.py",), folder=root),
    }.items():
        times = []
        for _ in range(200):
            start = time.perf_counter()
            verdict = rules.decide(call)
            times.append((time.perf_counter() - start) * 1000)
            assert verdict.decision == "allow", verdict
        detail = f"{statistics.median(times):.1f} ms; the first, {times[0]:.1f} ms"
        yield Row(work, "95th percentile", statistics.quantiles(times, n=20)[-1], 10, " ms", detail)
