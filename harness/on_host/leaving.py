"""Pack what git does not carry of a session, put it back in its next place, and delete the session."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from drivers import Unsupported, registry
from harness.core.errors import HarnessError, listing
from harness.on_host.exchange import Exchange
from harness.on_host.project import unpack
from harness.project.repository import Repository
from harness.sessions.paths import all_ids, host_token, kept_home_folder, worktree_path
from harness.sessions.records import load
from harness.sessions.schema import Record
from harness.workflows.remove import in_use_error, remove_sessions
from harness.worktrees.ignored import restore_ignored
from harness.worktrees.lifecycle import delete_stored_session
from harness.worktrees.removal import plan_removal
from harness.worktrees.snapshots import with_reasons

_LOGINS = ("auth.json",)


def pack_up(exchange: Exchange, session: str, token: str, force: bool, own_place: bool) -> list[str]:
    """Returns what is not kept. Without `force`, refuses as `rm` does."""
    exchange.require(session, token)
    repo, record = exchange.repo, load(exchange.repo, session)
    if not record.has_worktree:
        return []
    plan = plan_removal(repo, record)
    if not force and (in_use := in_use_error(repo, record)):
        raise in_use
    if not force and plan.not_kept:
        lost = listing(f"session {session} holds what a removal cannot keep:", with_reasons(plan.not_kept))
        raise HarnessError(
            "cannot_keep", lost, f"move them, or lose them: gz-ia session rm --force {session}"
        )
    sources = {f"ignored/{path}": worktree_path(repo, record) / path for path in plan.ignored.keep}
    sources["strict"] = kept_home_folder(repo, session, "_").parent
    if own_place:  # on a shared host they stay where they are, among the user's others
        sources |= {f"home/{folder}": Path.home() / folder for folder in _conversation_folders()}
    with tarfile.open(fileobj=exchange.reply, mode="w:gz", compresslevel=1) as archive:
        for name, path in sources.items():
            if path.is_symlink() or path.exists():
                archive.add(path, name, filter=_without_logins)
    return plan.removal.not_kept


def _conversation_folders() -> Iterator[str]:
    """Every driver's, since the session may have been handed from one to another."""
    for name in registry.driver_names():
        with suppress(Unsupported):
            yield from registry.load_driver(name).conversation_folders


def _without_logins(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.startswith("home/") and Path(member.name).name in _LOGINS else member


def put_back(repo: Repository, record: Record, payload: IO[bytes]) -> None:
    payload.seek(0)
    with tempfile.TemporaryDirectory(prefix="gz-ia-") as scratch:
        unpack(payload, folder := Path(scratch))
        restore_ignored(folder / "ignored", worktree_path(repo, record))
        for name, target in (
            ("home", Path.home()),
            ("strict", kept_home_folder(repo, record.id, "_").parent),
        ):
            for source in (folder / name).iterdir() if (folder / name).is_dir() else ():
                shutil.copytree(source, target / source.name, symlinks=True, dirs_exist_ok=True)


def delete(exchange: Exchange, session: str, token: str, force: bool) -> list[str]:
    """The other side has all that is to be kept. Returns warnings."""
    if not exchange.has_project or session not in all_ids(exchange.repo) or not exchange.has(session, token):
        return []
    repo = exchange.repo
    (removed,) = remove_sessions(
        repo, [session], force=force, work_is_kept=True, teardown_output=exchange.progress
    )
    delete_stored_session(repo, session)
    host_token(repo, session).unlink(missing_ok=True)
    return removed.warnings
