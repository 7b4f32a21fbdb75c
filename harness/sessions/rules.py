"""The approval rules in force: the configured ones, and those kept for the repository or for a session."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from harness.core.errors import InputError
from harness.core.files import locked, write_atomically
from harness.core.model import Model
from harness.project.config import TEAM_FILE, Config
from harness.project.repository import Repository
from harness.rules.syntax import parse_rule
from harness.sessions.paths import kept_rules, kept_rules_lock

Effect = Literal["allow", "deny"]
EFFECTS: tuple[Effect, ...] = ("deny", "allow")


class RuleEntry(Model):
    rule: str
    effect: Effect
    source: Literal["user", "team", "repo", "session"]
    """The first two are configuration files. The others were kept."""
    session: str | None = None


def configured(config: Config) -> list[RuleEntry]:
    return [
        RuleEntry(rule=parse_rule(text).text, effect=effect, source=source)
        for effect in EFFECTS
        for source, texts in config.rules(effect).items()
        for text in texts
    ]


def kept(repo: Repository, session: str | None) -> list[RuleEntry]:
    """The session's own, or with None the repository's."""
    return [
        RuleEntry(rule=rule, effect=effect, source="session" if session else "repo", session=session)
        for effect, rules in _read(kept_rules(repo, session)).items()
        for rule in rules
    ]


def in_force(repo: Repository, config: Config, session: str | None) -> list[RuleEntry]:
    return [*configured(config), *kept(repo, None), *(kept(repo, session) if session else ())]


def trust_notice(config: Config) -> str | None:
    """Without the team's allow rules more is asked, which is no reason to refuse anything."""
    if "approvals.allow" not in config.untrusted:
        return None
    return f"the allow rules of {TEAM_FILE} are not in force until you accept them: gz-ia trust"


def keep(repo: Repository, session: str | None, rules: Iterable[str], effect: Effect = "allow") -> None:
    if added := [parse_rule(rule).text for rule in rules]:
        _change(repo, session, effect, lambda old: list(dict.fromkeys([*old, *added])))


def forget(repo: Repository, session: str | None, rule: str, effect: Effect = "allow") -> None:
    _change(repo, session, effect, lambda old: [each for each in old if each != rule])


def _change(
    repo: Repository, session: str | None, effect: Effect, change: Callable[[list[str]], list[str]]
) -> None:
    repo.require_human("change the approval rules")
    path = kept_rules(repo, session)
    with locked(kept_rules_lock(repo)):
        rules = _read(path)
        write_atomically(path, json.dumps({**rules, effect: change(rules[effect])}, indent=1) + "\n")


def _read(path: Path) -> dict[Effect, list[str]]:
    """What cannot be read, such as a later release's kind of rule, decides nothing."""
    rules: dict[Effect, list[str]] = {effect: [] for effect in EFFECTS}
    with suppress(OSError, ValueError, AttributeError):
        stored = json.loads(path.read_bytes())
        for effect in EFFECTS:
            for text in stored[effect] if isinstance(stored.get(effect), list) else ():
                with suppress(InputError, AttributeError, TypeError):
                    rules[effect].append(parse_rule(text).text)
    return rules
