"""The hosts that a strict session was refused, and the flags that would allow them."""

import shlex

from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.log import read_from
from harness.sessions.paths import log_path
from harness.sessions.schema import Record

_MOST = 10


def refused_host_warnings(repo: Repository, record: Record) -> list[str]:
    """Without those that have been allowed since."""
    if not record.is_strict:
        return []
    from harness.sessions.rules import in_force

    kept = {entry.rule for entry in in_force(repo, load_config(repo), record.id) if entry.effect == "allow"}
    warnings = {}
    for event, _ in read_from(log_path(repo, record.id)):
        if event["type"] != "network.refused":
            continue
        data = {key: str(event["data"].get(key) or "") for key in ("host", "port", "reason", "rule")}
        if data["rule"] not in kept:
            text = f"the sandbox refused {data['host']}:{data['port']}: {data['reason']}"
            if data["rule"]:
                text += f"; to allow it: gz-ia session resume {record.id} --allow {shlex.quote(data['rule'])}"
            warnings[data["host"], data["port"]] = text
    more = [f"and {len(warnings) - _MOST} more hosts: gz-ia session logs {record.id}"]
    return list(warnings.values())[-_MOST:] + (more if len(warnings) > _MOST else [])
