"""Keep hints from suggesting a get that would be refused, or that would land more than was chosen."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from harness.core.errors import HarnessError
from harness.core.text import one_line
from harness.git.trees import changes
from harness.project.repository import Repository
from harness.review.plan import GetOptions, plan_get
from harness.review.refusals import staged_work_error
from harness.review.transaction import require_clear
from harness.worktrees.snapshots import scratch_objects

_GET = re.compile(r"gz-ia session get ([a-z0-9_ -]+?)((?: --[a-z-]+)*)$")
_FLAGS: dict[str, dict[str, Any]] = {
    "--no-commit": {"kind": "staged"},
    "--reviewed": {"version": "reviewed"},
    "--latest": {"version": "latest"},
    "--again": {"again": True},
    "--no-check": {"check": False},
}


@contextmanager
def workable_hints(repo: Repository, given: GetOptions | None = None) -> Iterator[None]:
    try:
        yield
    except HarnessError as error:
        error.hints = workable(repo, error.hints, given)
        raise


def workable(repo: Repository, hints: Sequence[str], given: GetOptions | None = None) -> list[str]:
    """A hint that ends in a get which would be refused gives way to the step that comes first.

    `given` are the options of the get that the hints are about.
    """
    kept = []
    for hint in hints:
        if found := _GET.search(hint):
            options = GetOptions()
            if given and found[2] and (given.is_partial or given.version or given.again):
                options, hint = given, f"{hint[: found.start()]}repeat the command with{found[2]}"
            elif given and given.version and not given.is_partial:
                options, hint = GetOptions(version=given.version), f"{hint} --{given.version}"
            for flag in found[2].split():
                options = replace(options, **_FLAGS.get(flag, {}))
            if error := get_refusal(repo, found[1].split(), options):
                steps = (step for step in error.hints if "gz-ia " in step and "session get" not in step)
                hint = next(steps, f"a get would be refused: {one_line(error.message, 200)}")
        kept.append(hint)
    return list(dict.fromkeys(kept))


def get_refusal(repo: Repository, sessions: Sequence[str], options: GetOptions) -> HarnessError | None:
    """Why that get would fail, as far as is known without running hooks and checks."""
    try:
        with scratch_objects(repo) as repo:
            plan = plan_get(repo, sessions, options)
            require_clear(repo.git, plan.start, changes(repo.git, plan.start, plan.tree))
    except HarnessError as error:
        return error
    if plan.lands and plan.staged and options.kind != "staged":
        return staged_work_error(sessions[0])
    for step in plan.steps if options.check else ():
        if (checked := step.record.checked) and not checked.ok and checked.snapshot == step.taken:
            again = f"its check failed; to run that again: gz-ia session check {step.record.id}"
            return HarnessError("check_failed", "its check failed", again)
    return None
