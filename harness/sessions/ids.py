"""Validate the id of a new session, or generate one."""

import os
import re

from harness.core.errors import InputError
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
