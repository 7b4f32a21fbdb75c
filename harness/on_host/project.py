"""The project's repository on a host. Its checkout tracks nothing, and holds only what the user has sent."""

import json
import os
import re
import tarfile
import tomllib
from pathlib import Path
from typing import IO, Any

from harness.core.files import delete_folder, locked, private_dir, write_atomically
from harness.git.refs import list_refs, set_refs
from harness.git.runner import Git, require_version
from harness.git.trees import internal_commit
from harness.hosts.packs import store_pack
from harness.hosts.project import INCLUDED
from harness.on_host.exchange import Exchange
from harness.project import trust
from harness.project.config import TEAM_FILE, load_config
from harness.project.repository import Repository
from harness.toolkits import trust as toolkit_trust
from harness.toolkits.find import resolve_toolkits
from harness.toolkits.secrets import adopt_secrets
from harness.worktrees.folders import HOME, MEMORY_FILE, prepare_checkout
from harness.worktrees.includes import INCLUDE_FILE

_SENT = "refs/sent/"
_MOST_COMMITS = 2000


def configure(
    exchange: Exchange,
    object_format: str,
    settings: dict[str, Any],
    identity: dict[str, str],
    ignored: str,
    memory: list[str],
    digests: dict[str, str],
    env: dict[str, str],
    secrets: dict[str, str],
) -> list[str]:
    """Returns the parts that are missing or old. Variables and secrets stay in this process and its runs."""
    import tomlkit

    os.environ.update(env)
    adopt_secrets(secrets)
    with locked(_lock(exchange)):
        if not exchange.has_project:
            _init(exchange.folder, object_format)
        repo, file = exchange.repo, exchange.folder / TEAM_FILE
        for key, value in identity.items() - set(repo.git.config(r"^user\.", "--local")):
            repo.git.run("config", "--", key, value)
        earlier = tomllib.loads(file.read_text("utf-8")) if file.exists() else {}
        settings["drivers"] = earlier.get("drivers", {}) | settings["drivers"]  # a queued run may need one
        if settings != earlier:
            write_atomically(file, tomlkit.dumps(settings))
        trust.accept(repo, load_config(repo).risky)
        _store_ignored(repo, ignored)
        notes = "".join(f"- {note}\n" for note in memory)
        write_atomically(repo.checkout / MEMORY_FILE, notes, durable=False)
        if not notes:
            (repo.checkout / MEMORY_FILE).unlink()
        return [name for name, digest in digests.items() if _parts(repo).get(name) != digest]


def store_part(exchange: Exchange, name: str, digest: str, paths: list[str]) -> None:
    repo = exchange.repo
    with locked(_lock(exchange)):
        if _parts(repo).get(name) == digest:
            return
        if name == INCLUDED:
            _store_included(repo, exchange.received, paths)
        else:
            delete_folder(folder := repo.checkout / trust.TEAM_TOOLKITS[0] / name)
            unpack(exchange.received, private_dir(folder))
            toolkit = resolve_toolkits(repo, [name])[-1]  # what it includes was sent before it
            toolkit_trust.accept(repo, list(filter(None, [toolkit_trust.untrusted(repo, toolkit)])))
        write_atomically(_parts_path(repo), json.dumps(_parts(repo) | {name: digest}))


def list_commits(exchange: Exchange) -> list[str]:
    return list(set(list_refs(exchange.repo.git, _SENT, "refs/heads/").values()))[:_MOST_COMMITS]


def store_objects(exchange: Exchange, wanted: list[str], shallow: list[str]) -> None:
    repo = exchange.repo
    with locked(_lock(exchange)):
        if shallow:
            file = repo.common_dir / "shallow"
            boundary = {*shallow, *(file.read_text().split() if file.exists() else ())}
            write_atomically(file, "".join(f"{commit}\n" for commit in sorted(boundary)))
        store_pack(repo.git, exchange.received)
        set_refs(repo.git, {_SENT + wanted[0]: wanted[0]})  # so that it is never sent again


def unpack(payload: IO[bytes], folder: Path) -> None:
    with tarfile.open(fileobj=payload) as archive:
        archive.extraction_filter = _as_our_own  # type: ignore[attr-defined, unused-ignore]
        for member in archive:
            archive.extract(_as_our_own(member), folder)


def _as_our_own(member: tarfile.TarInfo, folder: str = "") -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
    return member


def _store_included(repo: Repository, payload: IO[bytes], paths: list[str]) -> None:
    for old in (path for path in repo.checkout.iterdir() if path.name not in (".git", HOME)):
        delete_folder(old) if old.is_dir() else old.unlink()
    unpack(payload, repo.checkout)
    patterns = "".join("/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) + "\n" for path in paths)
    for name in (INCLUDE_FILE, ".gitignore") if paths else ():
        (repo.checkout / name).write_bytes(os.fsencode(patterns))


def _store_ignored(repo: Repository, patterns: str) -> None:
    file, sent = repo.common_dir / "info" / "exclude", f"{patterns}\n# The above was sent.\n".encode()
    if not (file.exists() and file.read_bytes().startswith(sent)):
        write_atomically(file, sent)
        prepare_checkout(repo)  # which adds its own


def _init(folder: Path, object_format: str) -> None:
    require_version()
    Git(private_dir(folder)).run("init", "--quiet", f"--object-format={object_format}")
    git = Git(folder, folder / ".git")
    git.run("update-ref", "--no-deref", "HEAD", internal_commit(git, git.text("mktree")))
    # LFS content would stay behind in this repository, and be lost with it. So git carries it as it is.
    for key, value in {"clean": "", "smudge": "", "process": "", "required": "false"}.items():
        git.run("config", f"filter.lfs.{key}", value)
    private_dir(folder / ".git" / "harness")


def _lock(exchange: Exchange) -> Path:
    return exchange.folder / ".git" / "gz-ia-host.lock"


def _parts_path(repo: Repository) -> Path:
    return repo.common_dir / "gz-ia-parts.json"


def _parts(repo: Repository) -> dict[str, str]:
    return json.loads(_parts_path(repo).read_bytes()) if _parts_path(repo).exists() else {}
