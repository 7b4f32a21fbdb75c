"""Give a removed session another id, so that a new one can have its name and it can still be restored."""

import itertools
from pathlib import Path

from harness.git.refs import list_refs, set_refs
from harness.project.repository import Repository
from harness.sessions.ids import all_ids
from harness.sessions.lifecycle import forget
from harness.sessions.log import log_path
from harness.sessions.records import load, save
from harness.sessions.snapshots import ref_name


def rename_removed(repo: Repository, session: str) -> str:
    taken = set(all_ids(repo))
    new = next(name for n in itertools.count(1) if (name := f"old{n}-{session}"[:64]) not in taken)
    record = load(repo, session)
    record.id = new
    record.branch = record.branch.removesuffix(session) + new
    record.worktree = str(Path(record.worktree).with_name(new))
    # Agents file their conversations by folder, and the folder is about to be someone else's.
    record.conversations, record.driver_memory = {}, {}
    # Copy, then delete: a crash in between leaves two whole sessions.
    refs = list_refs(repo.git, ref_name(session))
    set_refs(repo.git, {ref.replace(ref_name(session), ref_name(new), 1): oid for ref, oid in refs.items()})
    save(repo, record)
    for source, target in (
        (log_path(repo, session), log_path(repo, new)),
        (repo.private(session), repo.private(new)),
    ):
        if source.exists():
            source.replace(target)
    forget(repo, session)
    return new
