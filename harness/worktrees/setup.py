"""Run `setup` in a session, and note what it changed so that none of it counts as work."""

import time

from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.records import editing, load
from harness.sessions.refused_hosts import refused_host_warnings
from harness.sessions.schema import Record
from harness.worktrees.environment import command_environment
from harness.worktrees.locate import open_worktree
from harness.worktrees.provision import command_failed, run_until_failure
from harness.worktrees.provisioned_files import ignored_entries, note_provisioned, own_paths
from harness.worktrees.shell import Progress, Wrapper
from harness.worktrees.snapshots import capture, keep


def run_setup(repo: Repository, record: Record, progress: Progress, wrap: Wrapper | None = None) -> None:
    """The caller holds the session's work lock."""
    if not record.provisioned.setup_pending:
        return
    assert wrap or not record.is_strict
    commands = load_config(repo).setup
    before = capture(repo, record).snapshot.tree
    failed, finished = None, False
    try:
        git = open_worktree(repo, record)
        own = set() if record.state == "creating" else own_paths(repo, record, git)
        env = command_environment(repo, git.cwd, record.port)
        failed = run_until_failure("setup", commands, git.cwd, env, progress, wrap)
        finished = failed is None
    finally:
        record_setup_changes(repo, record, before, finished=finished)
    note_provisioned(repo, record, ignored_entries(repo, load(repo, record.id), git), but=own)
    if failed:
        raise command_failed(
            "setup_failed",
            f"session {record.id} is kept, but its setup failed",
            failed,
            *refused_host_warnings(repo, record),
            f"look around: gz-ia session exec {record.id} -- sh",
            f"run setup again and start the agent: gz-ia session resume {record.id}",
        )


def record_setup_changes(repo: Repository, record: Record, before: str, *, finished: bool) -> None:
    """`before` is the tree of the session's work when `setup` began."""
    after = capture(repo, record)
    if changed := after.snapshot.raw != before:
        keep(repo, record.id, "setup", after.snapshot, before)
    with editing(repo, record.id) as stored:
        stored.provisioned.setup = (before, after.snapshot.raw) if changed else None
        stored.provisioned.setup_pending = not finished
        if record.state == "creating":
            stored.state = stored.state_once_made
            stored.provisioned.finished_at = time.time()
            stored.provisioned.hidden += [path.rstrip("/") for path in after.refused | after.left_out]
