"""Session ids: which are valid, which exist, and which one a prefix means."""

import os
import re

from harness.core.errors import InputError, listing, suggest
from harness.project.repository import Repository
from harness.sessions.paths import all_ids, is_valid_id


def validate_id(name: str) -> str:
    if not is_valid_id(name):
        tidy = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:64]
        raise InputError(
            "invalid_name",
            f"{name!r} cannot name a session",
            "use up to 64 lower-case letters, digits, - and _, and do not start with -",
            *([f"for example: --name {tidy}"] if tidy else []),
        )
    return name


def generate_id(repo: Repository) -> str:
    taken = set(all_ids(repo))
    while (candidate := os.urandom(3).hex()) in taken:
        pass
    return candidate


def resolve_id(repo: Repository, typed: str, *, exact: bool = False) -> str:
    """`exact` is for commands that will not ask before they act."""
    ids = all_ids(repo)
    if typed in ids:
        return typed
    matches = [session for session in ids if typed and session.startswith(typed)]
    if len(matches) > 1:
        from harness.sessions.records import load_all

        removed = {record.id for record in load_all(repo)[0] if record.state == "removed"}
        matches = [session for session in matches if session not in removed] or matches
    if len(matches) > 1:
        raise InputError(
            "ambiguous_session", listing(f"{typed!r} begins several ids:", matches), "type more of the id"
        )
    if matches and exact:
        raise InputError(
            "unknown_session",
            f"{typed!r} is only the start of an id, and --force and --yes need the whole id",
            f"did you mean {matches[0]}?",
        )
    if matches:
        return matches[0]
    if not ids:
        raise InputError(
            "unknown_session", f"there is no session {typed!r}, nor any other", "start one: gz-ia session new"
        )
    raise InputError(
        "unknown_session",
        listing(f"there is no session {typed!r}. These exist:", ids),
        *suggest(typed, ids),
        "see them all: gz-ia session list --all",
    )
