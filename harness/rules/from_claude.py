"""Translate Claude Code's permission rules, leaving out any whose translation would allow more."""

import re
from collections.abc import Iterable
from contextlib import suppress

from harness.core.errors import InputError
from harness.rules.propose import everyday_start
from harness.rules.syntax import TOOL, Rule, parse_rule, spell

_NAMED_SCRIPT = re.compile(r"((npm|pnpm|yarn) run|make) \w[\w:.-]*")


def allow_rules(allowed: Iterable[str], restricted: Iterable[str]) -> list[str]:
    """`restricted` are its ask and deny rules, which win: an allow rule that meets one is left out."""
    starts = [_start(rule) for rule in restricted]
    free = [
        rule
        for rule in allowed
        if not any(_start(rule).startswith(start) or start.startswith(_start(rule)) for start in starts)
    ]
    return [rule.text for rule in _translated(free) if not rule.wildcard or _may_have_wildcard(rule)]


def deny_rules(denied: Iterable[str]) -> list[str]:
    return [rule.text for rule in _translated(denied)]


def _translated(rules: Iterable[str]) -> list[Rule]:
    found = []
    for rule in rules:
        with suppress(InputError):
            if match := re.fullmatch(r"Bash\((.+?)([: ]\*)?\)", rule):
                translated = parse_rule(match[1] + (" *" if match[2] else ""))
                found += [translated] if translated.words else []  # `Bash(@edits)` is no group
            elif match := re.fullmatch(r"mcp__([\w.-]+?)(__[\w.-]*\*?)?", rule):
                found += [parse_rule(f"{TOOL}{match[1]}{match[2] or '__*'}")] if match[1] != "gz" else []
    return list(dict.fromkeys(found))


def _may_have_wildcard(rule: Rule) -> bool:
    """Claude Code has checks of its own for what follows `find` or `git diff`. A word rule has none."""
    return bool(everyday_start(rule.words) or _NAMED_SCRIPT.fullmatch(spell(rule.words)))


def _start(rule: str) -> str:
    """What every call that the rule matches begins with."""
    return " ".join(rule.removesuffix(")").partition("*")[0].rstrip(": ").split())
