"""Decide which hosts a strict sandbox may reach, and connect to them."""

import socket
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from harness.project.config import load_config
from harness.project.repository import Repository
from harness.rules.hosts import is_internal, rule_for_host, spell_address
from harness.rules.syntax import Rule, parse_rule
from harness.sessions.rules import in_force

_MOST_LOGGED = 100


class Refused(Exception):
    """Its text goes to the client."""


class HostPolicy:
    """Its methods are called from the proxy's threads. Kept rules are read anew for each connection."""

    def __init__(
        self,
        repo: Repository,
        sessions: Sequence[str],
        log: Callable[..., None],
        ask: Callable[[str, int], bool | None] = lambda host, port: None,
    ) -> None:
        """A host needs a rule in each of the `sessions`. `ask` waits for the human; None if there is none."""
        self._repo, self._log, self._ask = repo, log, ask
        self._sessions: list[str | None] = [*sessions] or [None]
        self._config = load_config(repo)
        self._answers: dict[str, bool] = {}
        self._asking: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._logged: set[tuple[str, int, str | None]] = set()
        self.unneeded: Sequence[str] = ()
        self.unneeded_once: set[str] = set()

    def require_allowed(self, host: str, port: int) -> None:
        """This comes before any look-up, since a name can itself carry data out."""
        rule, verdict = rule_for_host(host, port), self._verdict(host, port)
        if verdict is False:
            raise self._refusal(host, port, "a rule denies it", None)
        if verdict:
            return
        if host in self.unneeded_once or any(fnmatchcase(host, pattern) for pattern in self.unneeded):
            self.unneeded_once.discard(host)
            raise Refused(f"{host}:{port} is refused; the human can allow it with --allow {rule}")
        with self._asking[rule]:  # an installer opens many connections, and one answer does for all
            if rule not in self._answers and (answer := self._ask(host, port)) is not None:
                self._answers[rule] = answer
        if not self._answers.get(rule):
            why = "the human said no" if rule in self._answers else "no rule allows it"
            raise self._refusal(host, port, why, rule)

    def addresses(self, host: str, port: int) -> list[str]:
        """Where an allowed host may be dialled. Raises OSError if it has no address."""
        answers = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        found = list(dict.fromkeys(spell_address(str(answer[4][0])) for answer in answers))
        usable = [each for each in found if self._may_dial(each, port, is_named=each == host)]
        if not usable and is_internal(found[0]):
            why = f"it leads to {found[0]}, an address of this machine or of a private network"
            raise self._refusal(host, port, why, rule_for_host(found[0], port))
        if not usable:
            raise self._refusal(host, port, "a rule denies its address", None)
        return usable

    def loopback_ports(self) -> list[int]:
        """Clients skip a proxy for 127.0.0.1, so a port that a rule names is also opened inside."""
        allowed = self._rules(self._sessions[0], "allow")
        return sorted({rule.port for rule in allowed if rule.host == "127.0.0.1" and rule.port})

    def _may_dial(self, address: str, port: int, *, is_named: bool) -> bool:
        verdict = self._verdict(address, port)
        return verdict if verdict is not None else is_named or not is_internal(address)

    def _verdict(self, host: str, port: int) -> bool | None:
        def matched(session: str | None, effect: str) -> bool:
            rules = self._rules(session, effect)
            return any(rule.matches_host(f"{host}:{port}", denying=effect == "deny") for rule in rules)

        if any(matched(session, "deny") for session in self._sessions):
            return False
        return all(matched(session, "allow") for session in self._sessions) or None

    def _rules(self, session: str | None, effect: str) -> list[Rule]:
        entries = in_force(self._repo, self._config, session)
        return [parse_rule(entry.rule) for entry in entries if entry.effect == effect]

    def _refusal(self, host: str, port: int, reason: str, rule: str | None) -> Refused:
        """`rule` is the one that would allow it."""
        if (host, port, rule) not in self._logged and len(self._logged) < _MOST_LOGGED:
            self._logged.add((host, port, rule))
            with suppress(OSError):
                self._log(host=host, port=port, reason=reason, rule=rule)
        advice = f"; the human can allow it with --allow {rule}" if rule else ""
        return Refused(f"{host}:{port} is refused: {reason}{advice}")
