"""Follow a `git branch -m` of a session's branch, or of its base."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from harness.git.refs import list_refs, renamed_to
from harness.project.repository import Repository
from harness.sessions.records import editing, is_live
from harness.sessions.schema import Record

_HEADS = "refs/heads/"


def follow_renames(repo: Repository, records: Sequence[Record]) -> list[str]:
    """Returns what was followed."""
    missing = _missing(repo, {ref for record in records for ref in _branches(repo, record)})
    notes = []
    for record in records if missing else ():
        for ref in missing.intersection(_branches(repo, record)):
            # A branch of the same name may have been renamed before this session began.
            if new := renamed_to(repo.git, ref, since=datetime.fromisoformat(record.created).timestamp()):
                notes.append(_follow(repo, record.id, ref.removeprefix(_HEADS), new.removeprefix(_HEADS)))
    return notes


def _branches(repo: Repository, record: Record) -> list[str]:
    # A sandbox has a git directory of its own, in which the branch keeps its name until the run ends.
    sandboxed = record.run and record.run.sandbox != "off" and is_live(repo, record.id)
    refs = (None if sandboxed else _HEADS + record.branch, record.base.tracks)
    return [ref for ref in refs if ref and ref.startswith(_HEADS)]


def _missing(repo: Repository, refs: set[str]) -> set[str]:
    """Every command comes here, so git is asked only about refs that its files do not plainly show."""
    if doubtful := {ref for ref in refs if not os.path.isfile(repo.common_dir / ref)}:
        with suppress(OSError):
            packed = (repo.common_dir / "packed-refs").read_bytes()
            doubtful = {ref for ref in doubtful if os.fsencode(f" {ref}\n") not in packed}
    return doubtful - list_refs(repo.git, *doubtful).keys() if doubtful else doubtful


def _follow(repo: Repository, session: str, old: str, new: str) -> str:
    with editing(repo, session) as record:
        if record.base.tracks != _HEADS + old:
            if old in record.pull_requests:
                record.pushed_as = record.pushed_as or old
            record.branch = new
            return f"session {session} follows its branch, {old}, which is now {new}"
        record.base.ref, record.base.tracks = new, _HEADS + new
        for landing in record.landings:
            landing.branch = new if landing.branch == old else landing.branch
    return f"session {session} follows its base, {old}, which is now {new}"
