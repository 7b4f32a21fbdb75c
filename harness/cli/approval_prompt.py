"""The wording of a request on a run's own terminal, and what the typed answer means."""

from harness.cli.requests import request_lines
from harness.core.errors import HarnessError
from harness.core.output import Span, render
from harness.core.text import printable
from harness.project.repository import Repository
from harness.sessions.approvals import Approval
from harness.sessions.rules import Effect
from harness.workflows import always, approve
from harness.workflows.rules import Proposal, Scope

_PROMPT = "Allow? [y]es, or [n]o and a reason if you like: "
_SCOPES: dict[str, Scope] = {"s": "session", "session": "session", "p": "repo", "repo": "repo"}


class TerminalPrompt:
    def __init__(self, repo: Repository, *, colour: bool) -> None:
        self._repo, self._colour = repo, colour
        self._shown: dict[Scope, Proposal] = {}
        """The offer that is on screen. Only that may be kept."""

    def question(self, approval: Approval) -> str:
        return self._render([*request_lines(self._repo, approval), *self._offer(approval, "allow")])

    def answer(self, approval: Approval, line: str) -> str:
        word, _, reason = line.partition(" ")
        scope = _SCOPES.get(line.lower())
        try:
            if line.lower() in ("y", "yes"):
                approve.allow(self._repo, approval.id)
            elif word.lower().rstrip(",:.") in ("n", "no"):
                approve.deny(self._repo, approval.id, reason.strip())
            elif scope and scope in self._shown:
                always.answer_always(self._repo, approval.id, self._shown[scope])
            elif line.lower() == "never":
                return self._render(self._offer(approval, "deny") or [["No rule can deny just this."]])
            else:
                return self._render(self._offer(approval, "allow"))
        except HarnessError as error:
            elsewhere = f"you can also answer from another terminal: gz-ia approval allow {approval.id}"
            return printable("\n".join([f"error: {error.message}", *error.hints, elsewhere, _PROMPT]))
        return ""

    def _offer(self, approval: Approval, effect: Effect) -> list[list[Span]]:
        self._shown = always.offers(self._repo, approval, effect)
        if not (widest := self._shown.get("repo")):
            return []
        lines: list[list[Span]] = [
            [f"Always {effect} ", (", ".join(widest.rules), "cyan"), ": in this [s]ession, or the re[p]o"]
        ]
        if effect == "allow":
            lines[0].append((" (or: never)", "dim"))
        if widest.warning:
            which = "s or p" if self._shown["session"].warning else "p"
            lines.append([(f"Before you choose {which}: ", "yellow bold"), widest.warning])
        return lines

    def _render(self, lines: list[list[Span]]) -> str:
        lines = [*lines, [(_PROMPT, "bold")]]
        return "\n".join(render(line, colour=self._colour) for line in lines)
