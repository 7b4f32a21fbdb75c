"""Repair a session of which only some parts are left: a worktree without a record, or the reverse."""

import itertools
import os
from pathlib import Path
from typing import Any

from harness.core.files import locked
from harness.git.refs import current_branch, list_refs, resolve
from harness.git.trees import tree_of
from harness.project.repository import LOCK_REASON, Repository
from harness.sessions.log import read_backwards, read_from
from harness.sessions.paths import (
    log_path,
    on_host_mark,
    record_path,
    ref_name,
    ref_prefix,
    worktree_path,
    worktrees_lock,
)
from harness.sessions.records import save
from harness.sessions.schema import Base, Placement, Record, Removal, Snapshot, now
from harness.worktrees.folders import link_crypt_keys
from harness.worktrees.locate import (
    admin_dirs,
    find_admin_dir,
    linked_admin_dir,
    linked_worktree,
    lock_reason,
    repair_links,
    worktree_git,
)


def registered_worktrees(repo: Repository) -> dict[str, Path]:
    """The worktrees that git has under our lock, by session."""
    found = {lock_reason(admin): linked_worktree(admin) for admin in admin_dirs(repo)}
    return {
        reason.removeprefix(LOCK_REASON): path
        for reason, path in found.items()
        if path and reason == LOCK_REASON + path.name
    }


def move_aside(path: Path, label: str) -> Path:
    """Free a name without deleting anything."""
    names = (path.with_name(f"{path.name}.{label}{n or ''}") for n in itertools.count())
    return path.rename(next(name for name in names if not os.path.lexists(name)))


def rebuild_record(
    repo: Repository, session: str, *, checkout: str, worktree: str, branch: str, port: int
) -> None:
    """Write a record from what git and the log still know. The damaged one stays beside it."""
    refs = list_refs(repo.git, ref_prefix(session))
    first: dict[str, Any] = next((event["data"] for event, _ in read_from(log_path(repo, session))), {})
    branch = first.get("branch", branch)
    start = refs.get(ref_name(session, "base")) or resolve(repo.git, "HEAD")
    here = current_branch(repo.git)
    base = {"ref": here, "tracks": here and f"refs/heads/{here}", **first.get("base", {}), "commit": start}
    record = Record(
        id=session,
        created=now(),
        state="ready",
        origin=checkout,
        worktree=worktree,
        branch=branch,
        base=Base(**base),
        port=port,
        driver=first.get("driver", "shell"),
        mode=first.get("mode", "supervised"),
        dir=first.get("dir"),
        human_edits=first.get("human_edits", []),
        pull=first.get("pull"),
        parent=first.get("parent"),
        inherited=first.get("inherited", []),
        host=first.get("host"),
    )
    places = (each["data"] for each in read_backwards(log_path(repo, session)) if each["type"] == "placed")
    if record.host and (place := next(places, None)):
        record.placement = Placement(**place)
        on_host_mark(repo, session).touch()  # the follower then asks how it stands
    starts = (each for each in read_backwards(log_path(repo, session)) if each["type"] == "run.started")
    if next((each["data"] for each in starts), first).get("sandbox") == "strict":
        record.sandbox = "strict"
    if record.pull:
        record.pull.trusted = False  # a sync may have brought commits that the human has not agreed to
    kept = refs.get(ref_name(session, "removed"))
    if kept and not os.path.lexists(worktree_path(repo, record)):
        tree, head = tree_of(repo.git, kept), repo.git.text("rev-parse", f"{kept}^^")
        snapshot = Snapshot(ts=now(), tree=tree, raw=tree, parents=[head], fork=record.base.commit)
        record.state = "removed"
        record.removal = Removal(ts=now(), snapshot=snapshot, branch=head, staged=tree, done=True)
    if record_path(repo, session).exists():
        move_aside(record_path(repo, session), "damaged")
    save(repo, record)


def is_unregistered(repo: Repository, record: Record) -> bool:
    """The worktree is there and points at this repository, but git has forgotten it."""
    path = worktree_path(repo, record)
    target = None if path.is_symlink() else linked_admin_dir(path)
    forgotten = target is not None and not target.exists() and target.parent.name == "worktrees"
    return forgotten and path.name == record.id and find_admin_dir(repo, record) is None


def register_again(repo: Repository, record: Record) -> None:
    path = worktree_path(repo, record)
    has_branch = resolve(repo.git, f"refs/heads/{record.branch}")
    reftable = repo.git.maybe("config", "extensions.refStorage") == "reftable"
    files = {
        "HEAD": "ref: refs/heads/.invalid" if reftable else record.base.commit,
        "commondir": "../..",
        "gitdir": str(path / ".git"),
        "locked": LOCK_REASON + record.id,
    }
    with locked(worktrees_lock(repo)):
        names = (repo.common_dir / "worktrees" / f"{record.id}{n or ''}" for n in itertools.count())
        admin = next(name for name in names if not name.exists())
        admin.mkdir(parents=True)
        if reftable:
            (admin / "reftable").mkdir()
        for name, line in files.items():
            (admin / name).write_bytes(os.fsencode(f"{line}\n"))
    link_crypt_keys(repo, admin)
    repair_links(repo, record)
    git = worktree_git(repo, path, admin)
    if has_branch:
        git.run("symbolic-ref", "HEAD", f"refs/heads/{record.branch}")
    else:
        git.run("update-ref", "--no-deref", "HEAD", record.base.commit)
    git.run("read-tree", "HEAD")
