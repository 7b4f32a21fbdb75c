"""A host of the user's configuration, with the back end that reaches it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from harness.core.errors import HarnessError, InputError, suggest
from harness.core.files import locked, user_config_dir, write_atomically
from harness.hosts.backend import Backend
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.project.settings import HostSettings
from harness.sessions.paths import project_key_path, record_path
from harness.sessions.schema import Record


@dataclass(frozen=True)
class Host:
    name: str
    settings: HostSettings

    @cached_property
    def backend(self) -> Backend:
        if self.settings.ssh:
            from harness.hosts.ssh import Ssh

            return Ssh(self.name, self.settings)
        if self.settings.image:
            from harness.hosts.container import Container

            return Container(self.name, self.settings)
        return _cluster(self.name, self.settings.model_dump_json())

    @property
    def place_word(self) -> str:
        return "folder" if self.settings.ssh else "container" if self.settings.image else "pod"

    def at(self, address: dict[str, str]) -> "Host":
        """With the engine, or the context and namespace, that it had at that address."""
        settings = self.settings
        if (cluster := settings.kubernetes) and "context" in address:
            where = {key: address[key] for key in ("context", "namespace")}
            settings = settings.model_copy(update={"kubernetes": cluster.model_copy(update=where)})
        elif settings.image and "engine" in address:
            settings = settings.model_copy(update={"engine": address["engine"]})
        return Host(self.name, settings)

    def require_address(self, address: dict[str, str]) -> None:
        """Before anything is called gone: we may only have looked in another place."""
        if address and (now := self.backend.address()) != address:
            then, here = (
                ", ".join(f"{key} {value}" for key, value in each.items()) for each in (address, now)
            )
            raise HarnessError(
                "host_moved",
                f"the session was started at {then}, but host {self.name} now leads to {here}",
                f"make it lead there again: see [hosts.{self.name}], and what its client reads",
                "or give up what was not fetched: gz-ia session rm --force, and then restore",
            )


@cache
def _cluster(name: str, settings: str) -> Backend:
    """One for all of a process's sessions, which then share a listing of the pods."""
    from harness.hosts.kubernetes import Kubernetes

    return Kubernetes(name, HostSettings.model_validate_json(settings))


def all_hosts() -> list[Host]:
    return [Host(name, settings) for name, settings in load_config(None).hosts.items()]


def find_host(name: str | None) -> Host:
    hosts = {host.name: host for host in all_hosts()}
    if name not in hosts:
        raise InputError(
            "unknown_host",
            f"there is no host {name!r}" + (f". These exist: {', '.join(hosts)}" if hosts else ""),
            *suggest(name or "", hosts),
            f'add it to {user_config_dir() / "config.toml"}: [hosts.NAME], then ssh = "me@machine"',
        )
    return hosts[name]


def host_of(record: Record) -> Host:
    return find_host(record.host).at(record.placement.address if record.placement else {})


def require_own(repo: Repository, record: Record) -> None:
    """A copy of a repository must not stop, change or delete what the original has on a host."""
    if not (placement := record.placement) or not placement.owner:
        return
    original = Path(placement.owner, record_path(repo, record.id).name)
    with suppress(OSError):  # the repository was moved
        if not original.parent.samefile(repo.state) and placement.token.encode() in original.read_bytes():
            raise HarnessError(
                "host_moved",
                f"this repository is a copy, and its session on {record.host} belongs to {placement.owner}",
                f"to go on from what was fetched: gz-ia session rm --force {record.id}, and then restore",
            )


def known_project_key(repo: Repository) -> str | None:
    """A copy of a repository must not take the original's places for its own leftovers: hence the inode."""
    with suppress(OSError, ValueError):
        key, inode = project_key_path(repo).read_text().split()
        return key if int(inode) == repo.state.stat().st_ino else None
    return None


def project_key(repo: Repository) -> str:
    """What this repository is called on every host."""
    with locked(project_key_path(repo).with_suffix(".lock")):
        if not (key := known_project_key(repo)):
            key = f"gz-ia-{os.urandom(5).hex()}"
            write_atomically(project_key_path(repo), f"{key} {repo.state.stat().st_ino}\n")
        return key
