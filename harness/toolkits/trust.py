"""A team's toolkit that runs something waits for `gz-ia trust`, again after any of its files has changed."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from harness.core.errors import HarnessError, InputError, listing
from harness.core.files import write_atomically
from harness.project.repository import Repository
from harness.sessions.paths import trusted_toolkits
from harness.toolkits.commands import read_commands
from harness.toolkits.fingerprint import fingerprint
from harness.toolkits.folder import Toolkit
from harness.toolkits.servers import read_servers


@dataclass(frozen=True)
class Untrusted:
    toolkit: Toolkit
    files: dict[str, str]
    changed: list[str]
    """The files that differ from when it was last trusted. Empty if it never was."""


def untrusted(repo: Repository, toolkit: Toolkit, others: Sequence[Toolkit] = ()) -> Untrusted | None:
    """`others` are the toolkits beside it. To include one of the user's is to run what that one runs."""
    if toolkit.owner != "team":
        return None
    borrows = any(other.name in toolkit.includes and other.owner != "team" for other in others)
    if not (borrows or read_servers([toolkit]) or read_commands([toolkit])):
        return None
    files, before = _files(repo, toolkit), _accepted(repo).get(toolkit.name)
    if files == before:
        return None
    changed = {name for name, _ in files.items() ^ before.items()} if before else set()
    return Untrusted(toolkit, files, sorted(changed))


def require_trusted(repo: Repository, toolkits: Sequence[Toolkit]) -> None:
    for toolkit in toolkits:
        if found := untrusted(repo, toolkit, toolkits):
            why = "has changed since you trusted it:" if found.changed else "you have not trusted it"
            message = listing(f"the team's toolkit {toolkit.name} runs programs, and {why}", found.changed)
            raise HarnessError("untrusted", message, "read it and accept it: gz-ia trust")


def is_as_trusted(repo: Repository, toolkit: Toolkit) -> bool:
    """For a program that was read from it earlier, whatever its files say now."""
    try:
        return toolkit.owner != "team" or _files(repo, toolkit) == _accepted(repo).get(toolkit.name)
    except (HarnessError, OSError):
        return False


def accept(repo: Repository, shown: Sequence[Untrusted]) -> None:
    """Accept exactly the files that the human was asked about."""
    repo.require_human("trust a toolkit")
    accepted = _accepted(repo) | {each.toolkit.name: each.files for each in shown}
    write_atomically(trusted_toolkits(repo), json.dumps(accepted, indent=1))


def _files(repo: Repository, toolkit: Toolkit) -> dict[str, str]:
    """What git tracks counts even in a cache such as `node_modules`, since a pull or a get can change it."""
    folder = toolkit.folder.resolve()
    tracked = repo.git.fields("--literal-pathspecs", "ls-files", "-z", "--", str(folder))
    paths = (repo.checkout / name for name in tracked)
    files = fingerprint(folder, (path for path in paths if path.is_relative_to(folder)))
    for name in files:
        if os.path.islink(folder / name) and not toolkit.holds(folder / name):
            raise InputError(
                "toolkit",
                f"{folder / name} is a link out of its toolkit, so trust could not cover it",
                "put the file itself there",
            )
    return files


def _accepted(repo: Repository) -> dict[str, dict[str, str]]:
    try:
        return {name: dict(files) for name, files in json.loads(trusted_toolkits(repo).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
