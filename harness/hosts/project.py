"""All that a host is told of the project and the user. What is not gathered here does not leave."""

import hashlib
import json
import os
import tarfile
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import user_config_dir
from harness.core.secrets import without_secrets
from harness.git.runner import join_nul, split_nul
from harness.hosts import wire
from harness.hosts.connection import Connection
from harness.hosts.host import Host
from harness.hosts.messages import Oid
from harness.hosts.packs import write_pack
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import kept_rules
from harness.toolkits.commands import read_commands
from harness.toolkits.fingerprint import fingerprint
from harness.toolkits.folder import Toolkit
from harness.toolkits.memory import notes_for_agents
from harness.toolkits.secrets import fetch_secrets, held_secrets
from harness.toolkits.servers import read_servers
from harness.worktrees.folders import worktrees_folder
from harness.worktrees.includes import ignored_matches
from harness.worktrees.shell import Progress

INCLUDED = "."
"""The name of the part that holds the ignored files. Every other part is a toolkit."""


def send_settings(
    repo: Repository, connection: Connection, drivers: Sequence[str], toolkits: Sequence[Toolkit] = ()
) -> None:
    host, git = connection.host, repo.git
    patterns = host.settings.include
    included = ignored_matches(repo, worktrees_folder(repo), patterns) if patterns else []
    parts = {INCLUDED: (repo.checkout, included)}
    parts |= {toolkit.name: (toolkit.folder, _toolkit_files(repo, toolkit)) for toolkit in toolkits}
    digests = {name: _digest(*part) for name, part in parts.items()}
    lacking: list[str] = connection.ask(
        "configure",
        list[str],
        object_format=git.text("rev-parse", "--show-object-format"),
        settings=load_config(repo).for_a_host(drivers),
        identity=dict(git.config(r"^user\.(name|email)$")),
        ignored=_ignore_patterns(repo),
        memory=notes_for_agents(repo)[0],
        digests=digests,
        env=_variables(host),
        secrets={name: value for name, value in held_secrets().items() if _is_named(host, name)},
    )
    for name in (name for name in parts if name in lacking):
        folder, paths = parts[name]
        with wire.new_payload() as payload:
            with tarfile.open(fileobj=payload, mode="w") as archive:
                for path in paths:  # a linked `.env` is meant by its content
                    source = folder / path
                    archive.add(source.resolve() if name == INCLUDED else source, path)
            connection.ask("store_part", payload=payload, name=name, digest=digests[name], paths=paths)


def send_variables(connection: Connection) -> str:
    """For a command that is started there while the connection lasts. Returns where it finds them."""
    return connection.ask("offer_variables", str, env=_variables(connection.host))


def send_objects(repo: Repository, connection: Connection, wanted: Sequence[str], progress: Progress) -> None:
    theirs: list[str] = connection.ask("list_commits", list[Oid])
    shallow = repo.common_dir / "shallow"
    with wire.new_payload() as pack:
        write_pack(repo.git, wanted, theirs, pack)
        if (size := pack.seek(0, os.SEEK_END)) > 2**20:
            progress(f"sending {size / 2**20:.1f} MB to {connection.host.name}")
        boundary = shallow.read_text().split() if shallow.exists() else []
        connection.ask("store_objects", payload=pack, wanted=list(wanted), shallow=boundary)


def kept_rule_texts(repo: Repository, session: str) -> list[str | None]:
    """The files of the repository's rules and of the session's."""
    paths = (kept_rules(repo, owner) for owner in (None, session))
    return [path.read_text("utf-8", "replace") if path.exists() else None for path in paths]


def fetch_named_secrets(repo: Repository, host: Host, toolkits: Sequence[Toolkit]) -> list[str]:
    """Refuse a toolkit that needs a secret which the host may not have. Returns notices."""
    entries, sources = [*read_servers(toolkits), *read_commands(toolkits)], load_config(repo).secrets
    for entry in entries:
        for name in (name for name, required in entry.secrets.items() if required and name in sources):
            if not _is_named(host, name):
                raise HarnessError(
                    "missing_secret",
                    f"the toolkit {entry.toolkit.name} needs the secret {name}, which stays here",
                    f'to send it to that host, name it in [hosts.{host.name}]: env = ["{name}"]',
                    secret=name,
                )
    return fetch_secrets({name: each for name, each in sources.items() if _is_named(host, name)}, entries)


def _is_named(host: Host, name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in host.settings.env)


def _variables(host: Host) -> dict[str, str]:
    """One that is a secret's source travels as that secret, so the agent does not get it."""
    return {name: value for name, value in without_secrets(os.environ).items() if _is_named(host, name)}


def _ignore_patterns(repo: Repository) -> str:
    """Those that no commit holds. Without them, what is ignored here would count as work there."""
    named = repo.git.maybe("config", "--type=path", "core.excludesFile")
    users = repo.checkout / named if named else user_config_dir().with_name("git") / "ignore"
    files = (users, repo.common_dir / "info" / "exclude")
    return "\n".join(file.read_text("utf-8", "replace") for file in files if file.is_file())


def _toolkit_files(repo: Repository, toolkit: Toolkit) -> list[str]:
    paths = [path for path in fingerprint(toolkit.folder) if not Path(path).name.startswith(".env")]
    if toolkit.owner != "team":
        return paths
    inside = toolkit.folder.resolve().relative_to(repo.checkout)
    asked = join_nul([f"./{inside}/{path}" for path in paths])
    ignored = split_nul(repo.git.run("check-ignore", "-z", "--stdin", stdin=asked, check=False).stdout)
    return [path for path in paths if f"./{inside}/{path}" not in ignored]


def _digest(folder: Path, paths: Sequence[str]) -> str:
    stamps: list[Any] = []
    for top in (folder / path for path in paths):
        for path in (top, *sorted(top.rglob("*"))):
            with suppress(OSError):
                stamps.append((str(path), (found := path.stat()).st_size, found.st_ctime_ns))
    return hashlib.sha256(json.dumps(stamps).encode()).hexdigest()
