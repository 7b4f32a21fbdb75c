"""The user's hosts, as the settings and this repository's records have them. No host is contacted."""

from typing import Literal

from harness.core.files import user_config_dir
from harness.core.model import Model
from harness.hosts.host import Host, all_hosts
from harness.project.repository import Repository
from harness.sessions.records import load_all


class HostView(Model):
    name: str
    kind: Literal["ssh", "container", "kubernetes"]
    where: str
    env: list[str]
    """The variables and secrets that may be sent to it."""
    include: list[str]
    """The ignored files that may be sent to it."""
    sessions: list[str]
    """This repository's, without removed ones."""
    unreachable: str | None
    """Why it did not answer, when a session there last needed it."""

    @property
    def may_be_sent(self) -> str:
        return ", ".join([*self.env, *self.include])


def list_hosts(repo: Repository | None) -> list[HostView]:
    records = [record for record in load_all(repo)[0] if record.state != "removed"] if repo else []
    found = []
    for host in all_hosts():
        settings, own = host.settings, [record for record in records if record.host == host.name]
        causes = (record.there.unreachable for record in own if record.shown_state == "unreachable")
        found.append(
            HostView(
                name=host.name,
                kind="ssh" if settings.ssh else "container" if settings.image else "kubernetes",
                where=_where(host),
                env=settings.env,
                include=settings.include,
                sessions=[record.id for record in own],
                unreachable=next(causes, None),
            )
        )
    return found


def how_to_add() -> str:
    return f'add one to {user_config_dir() / "config.toml"}: [hosts.NAME], then ssh = "me@machine"'


def _where(host: Host) -> str:
    if cluster := host.settings.kubernetes:
        return f"{cluster.image} in {cluster.context or '(current)'}/{cluster.namespace or '(current)'}"
    return str(host.settings.ssh or host.settings.image)
