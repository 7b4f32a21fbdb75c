"""Keep as many spare worktrees ready as `spare` asks for: now, or in the background after a `new`."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from harness.core.errors import HarnessError, InputError
from harness.core.files import delete_path, locked, release
from harness.core.model import Model
from harness.core.secrets import without_secrets
from harness.core.text import plural
from harness.git.refs import resolve
from harness.git.runner import clean_environment
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import spares_lock, worktrees_lock
from harness.worktrees.folders import prepare_checkout, worktrees_folder
from harness.worktrees.shell import Progress, silent
from harness.worktrees.spares import (
    Spare,
    delete_spare,
    is_fit,
    leftovers,
    load_spares,
    make_spare,
    spare_path,
    withdraw,
)


class ReadySpare(Model):
    path: str
    commit: str
    bytes: int
    """On disk."""


class Spares(Model):
    spares: list[ReadySpare]
    made: int


def prepare_spares(repo: Repository, progress: Progress = silent) -> Spares:
    repo.require_human("prepare spare worktrees")
    made = 0
    if load_config(repo).spare or load_spares(repo):
        with locked(spares_lock(repo)) as lock:
            made = make_missing(repo, lock, progress)
    ready = [
        ReadySpare(path=str(spare_path(repo, spare)), commit=spare.commit, bytes=spare.bytes)
        for spare in ready_spares(repo)
    ]
    return Spares(spares=ready, made=made)


def make_missing(repo: Repository, lock: int, progress: Progress = silent) -> int:
    """Also deletes those that are unfit or too many. Releases the lock, and returns how many it made."""
    made: set[str] = set()
    while True:
        wanted, folder = load_config(repo).spare, worktrees_folder(repo)
        with locked(worktrees_lock(repo)):
            kept = ready_spares(repo)[:wanted]
            others = [spare for spare in load_spares(repo) if spare not in kept]
            if len(kept) == wanted and not others:
                release(lock)  # before the next claim, so that it finds nobody at work and replaces its spare
                return len(made)
            for spare in others:
                withdraw(repo, spare)
            prepare_checkout(repo, folder)
        for spare in others:
            delete_spare(repo, spare)
        if len(kept) == wanted:
            continue
        if made & {spare.name for spare in others}:  # or this might never end
            raise HarnessError(
                "in_the_way",
                f"a spare worktree in {folder} was changed as soon as it was made",
                "keep other programs out of that folder, or set: spare = 0",
            )
        if not (commit := resolve(repo.git, "HEAD")):
            raise InputError("no_commit", "there is no commit yet to check out", "make one: git commit")
        progress(f"making spare worktree {len(kept) + 1} of {wanted} at {commit[:8]}")
        made.add(make_spare(repo, folder, commit, lock).name)


def replace_spares(repo: Repository) -> None:
    """Start a process that makes what is missing, unless one is at work. A failure costs only speed."""
    with suppress(HarnessError, OSError):
        if not load_config(repo).spare:
            return
        with locked(spares_lock(repo), wait=False) as lock:
            nothing = subprocess.DEVNULL
            process = subprocess.Popen(
                ["nice", "-n", "19", sys.executable, "-P", "-m", "harness.cli.make_spares", str(lock)],
                cwd=repo.checkout,
                env=without_secrets(clean_environment()),
                stdin=nothing,
                stdout=nothing,
                stderr=nothing,
                start_new_session=True,
                pass_fds=(lock,),
            )
            threading.Thread(
                target=process.wait, daemon=True
            ).start()  # or the dashboard would collect zombies


def ready_spares(repo: Repository) -> list[Spare]:
    """Those that a `new` from the checkout's HEAD could take."""
    commit = resolve(repo.git, "HEAD")
    return [spare for spare in load_spares(repo) if commit and is_fit(repo, spare, repo.git, commit)]


def describe_spares(repo: Repository) -> str | None:
    """All that `clear_spares` would delete."""
    if spares := load_spares(repo):
        return f"{plural(len(spares), 'spare worktree')}, {size_of(spares)}"
    return "what is left of a spare worktree" if leftovers(repo) else None


def size_of(spares: Sequence[Spare | ReadySpare]) -> str:
    return f"{sum(spare.bytes for spare in spares) / 2**20:,.1f} MB"


def clear_spares(repo: Repository) -> None:
    """Waits for one that is being made."""
    with locked(spares_lock(repo)):
        with locked(worktrees_lock(repo)):
            for spare in (spares := load_spares(repo)):
                withdraw(repo, spare)
        for spare in spares:
            delete_spare(repo, spare)
        for path in leftovers(repo):
            delete_path(path)
