"""What starting a run has to do with the strict sandbox, and `init`'s offer of it."""

from collections.abc import Sequence
from typing import Any

from drivers import Driver, Intent
from harness.core.files import user_config_dir, write_atomically
from harness.core.model import Sandbox
from harness.core.text import decode
from harness.project.config import Config, load_config
from harness.project.repository import Repository
from harness.project.settings import read_settings
from harness.rules.hosts import NET
from harness.runs.spec import RunSpec
from harness.sessions.paths import record_path
from harness.sessions.records import editing, load
from harness.sessions.rules import in_force
from harness.sessions.schema import Record


def lasting_sandbox(
    repo: Repository, config: Config, asked: Sandbox | None, parent: str | None
) -> Sandbox | None:
    """What to remember. A session stays strict if the configuration changes, as does work built on it."""
    if asked:
        return asked
    inherits = parent and record_path(repo, parent).exists() and load(repo, parent).is_strict
    return (
        "strict" if inherits or ("sandbox" not in config.untrusted and config.sandbox == "strict") else None
    )


def check_strict(repo: Repository, driver: Driver, spec: RunSpec, intent: Intent) -> list[str]:
    """Refuse an agent that cannot work there. Returns notices."""
    if spec.effective_sandbox != "strict":
        has_hosts = any(rule.strip().startswith(NET) for rule in spec.allow)
        return (
            ["net: rules apply only with --sandbox strict; this run can reach any host"] if has_hosts else []
        )
    from harness.isolation.strict.sandbox import readable_folders
    from harness.runs.strict import needs_of

    notices = [
        f"[strict] read names {path}, which does not exist"
        for path in readable_folders(repo)
        if not path.exists()
    ]
    if needs_of(driver, intent) is None:
        notices.append(
            f"the {driver.name} driver does not describe its agent, which gets no settings and no key here; "
            "[strict] env passes a variable in for it to read, and --allow net:HOST opens a host"
        )
    return notices


def change_sandbox(repo: Repository, record: Record, spec: RunSpec) -> list[str]:
    """Call this before `setup` runs for a resumed session. Returns notices."""
    if spec.effective_sandbox == "strict" and not record.is_strict:
        with editing(repo, record.id) as stored:
            stored.sandbox = "strict"
    if spec.effective_sandbox == "strict" or not record.is_strict:
        return []
    return [
        f"warning: session {record.id} was strict, and is no longer. The files that its agent wrote may now "
        "run outside the strict sandbox: its hooks, plugins and settings, and whatever setup and check start"
    ]


def can_offer(repo: Repository) -> bool:
    """Whether it works here, and the user has not chosen a sandbox."""
    from harness.isolation.bubblewrap import sandbox_problem

    own = read_settings(user_config_dir() / "config.toml", personal=True)
    config = load_config(repo)
    chosen = "sandbox" in own or "sandbox" in config.risky or config.sandbox != "auto"
    return not chosen and not sandbox_problem(strict=True)


def registry_rules_to_offer(repo: Repository) -> list[str]:
    from harness.isolation.strict.registries import registry_rules

    config = load_config(repo)
    if "sandbox" in config.untrusted or config.sandbox != "strict":
        return []
    known = {entry.rule for entry in in_force(repo, config, None)}
    return [rule for rule in registry_rules() if rule not in known]


def add_to_own_file(*, sandbox: Sandbox | None = None, allow: Sequence[str] = ()) -> None:
    import tomlkit

    path = (user_config_dir() / "config.toml").resolve()  # it may be a link into the user's dotfiles
    document: Any = tomlkit.parse(decode(path.read_bytes(), str(path)) if path.exists() else "")
    if sandbox:
        document["sandbox"] = sandbox
    if allow:
        document.setdefault("approvals", {}).setdefault("allow", []).extend(allow)
    write_atomically(path, tomlkit.dumps(document))
