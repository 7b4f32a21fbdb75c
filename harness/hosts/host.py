"""A host of the user's configuration, with the back end that reaches it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from harness.core.errors import InputError, suggest
from harness.core.files import locked, user_config_dir, write_atomically
from harness.hosts.backend import Backend
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.project.settings import HostSettings
from harness.sessions.paths import project_key_path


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
        from harness.hosts.kubernetes import Kubernetes

        return Kubernetes(self.name, self.settings)

    @property
    def place_word(self) -> str:
        return "folder" if self.settings.ssh else "container" if self.settings.image else "pod"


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
