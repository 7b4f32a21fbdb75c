"""Keep as many spare worktrees ready as `spare` asks for: now, or in the background after a `new`."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress

from harness.core.errors import HarnessError, InputError
from harness.core.files import delete_path, is_locked, locked, release
from harness.core.model import Model
from harness.core.secrets import without_secrets
from harness.core.text import plural
from harness.git.refs import resolve
from harness.git.runner import clean_environment
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import spares_lock, spares_request, worktrees_lock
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
        folder = worktrees_folder(repo)
        with locked(worktrees_lock(repo)):
            prepare_checkout(repo, folder)
        with _turn(repo, progress) as lock:
            made = make_missing(repo, lock, progress)
    ready = [
        ReadySpare(path=str(spare_path(repo, spare)), commit=spare.commit, bytes=spare.bytes)
        for spare in ready_spares(repo)
    ]
    return Spares(spares=ready, made=made)


def _turn(repo: Repository, progress: Progress) -> AbstractContextManager[int]:
    if is_locked(spares_lock(repo)):
        progress("waiting for the spare worktree that is being made")
    return locked(spares_lock(repo))


def make_missing(repo: Repository, lock: int, progress: Progress = silent) -> int:
    """Also deletes those that are unfit or too many. Releases the lock, and returns how many it made."""
    folder, made = worktrees_folder(repo), set[str]()
    while True:
        spares_request(repo).unlink(missing_ok=True)
        wanted = load_config(repo).spare
        kept = ready_spares(repo)[:wanted]
        for spare in load_spares(repo):
            if spare not in kept and delete_spare(repo, spare) and spare.name in made and len(kept) < wanted:
                raise HarnessError(  # or this might never end
                    "in_the_way",
                    f"a spare worktree in {folder} was out of date as soon as it was made",
                    "repeat the command; if it happens again, keep other programs out of that folder",
                )
        if len(kept) == wanted:
            break
        if not (commit := resolve(repo.git, "HEAD")):
            raise InputError("no_commit", "there is no commit yet to check out", "make one: git commit")
        progress(f"making spare worktree {len(kept) + 1} of {wanted} at {commit[:8]}")
        made.add(make_spare(repo, folder, commit, lock).name)
    release(lock)
    if not spares_request(repo).exists():
        return len(made)
    # A `new` that came after the last count may have found the lock held, and left the replacing to us.
    with locked(spares_lock(repo)) as again:
        return len(made) + make_missing(repo, again, progress)


def replace_spares(repo: Repository) -> None:
    """Start a process that makes what is missing, unless one is at work. A failure costs only speed."""
    with suppress(HarnessError, OSError):
        if not load_config(repo).spare:
            return
        spares_request(repo).touch()
        with locked(spares_lock(repo), wait=False) as lock:
            nothing = subprocess.DEVNULL
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "harness.cli.make_spares", str(lock)],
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
    if is_locked(spares_lock(repo)):
        return "a spare worktree that is being made"
    return "what is left of a spare worktree" if leftovers(repo) else None


def size_of(spares: Sequence[Spare | ReadySpare]) -> str:
    return f"{sum(spare.bytes for spare in spares) / 2**20:,.1f} MB"


def clear_spares(repo: Repository, progress: Progress) -> None:
    with _turn(repo, progress):
        for spare in load_spares(repo):
            delete_spare(repo, spare)
        for path in leftovers(repo):
            delete_path(path)
