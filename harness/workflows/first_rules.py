"""The approval rules that `init` offers. They are the human's own, so they never go in the team's file."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from drivers.native import Json, items, parse_file
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.rules import from_claude
from harness.rules.syntax import CHECK, EDITS, READ_ONLY
from harness.sessions import rules as stored
from harness.sessions.paths import all_ids
from harness.workflows.rules import unsandboxed_warning

_LOCAL = ".claude/settings.local.json"


@dataclass
class Offer:
    reason: str
    allow: list[str]
    deny: list[str] = field(default_factory=list)
    warning: str | None = None

    @property
    def runs_code(self) -> bool:
        return self.allow not in ([], [READ_ONLY])


def offers(repo: Repository) -> list[Offer]:
    """Without the rules that are in force already."""
    config = load_config(repo)
    known = {(entry.effect, entry.rule) for entry in stored.in_force(repo, config, None)}
    found = [
        Offer("everyday commands that only read, such as git status and grep", [READ_ONLY]),
        Offer(
            "edits inside the worktree"
            + (", and your check, which may run any code" if config.check else ""),
            [EDITS, CHECK] if config.check else [EDITS],
        ),
        _from_claude(repo),
    ]
    for offer in found:
        offer.allow = [rule for rule in offer.allow if ("allow", rule) not in known]
        offer.deny = [rule for rule in offer.deny if ("deny", rule) not in known]
        offer.warning = unsandboxed_warning(repo, all_ids(repo)) if offer.runs_code else None
    return [offer for offer in found if offer.allow or offer.deny]


def keep(repo: Repository, offer: Offer) -> None:
    stored.keep(repo, None, offer.deny, "deny")
    stored.keep(repo, None, offer.allow)


def _from_claude(repo: Repository) -> Offer:
    """Settings that came with the repository are not the user's: they can only hold a rule back."""
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    user, local = parse_file(home / "settings.json"), parse_file(repo.checkout / _LOCAL)
    tracked = (repo.checkout / ".claude").is_symlink() or repo.git.fields("ls-files", "-z", "--", _LOCAL)
    own = [user] if tracked else [user, local]
    every = [user, local, parse_file(repo.checkout / ".claude/settings.json")]
    allow = from_claude.allow_rules(_listed(own, "allow"), _listed(every, "ask") + _listed(every, "deny"))
    reason = "those of your Claude Code rules that are safe to use for every agent"
    return Offer(reason, allow, from_claude.deny_rules(_listed(own, "deny")))


def _listed(files: list[Json], key: str) -> list[str]:
    return [rule for file in files for rule in items(file, "permissions", key) if isinstance(rule, str)]
