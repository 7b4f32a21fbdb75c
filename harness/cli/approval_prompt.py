"""The wording of a request on a run's own terminal, and what the typed answer means."""

from harness.cli.requests import request_lines
from harness.core.errors import HarnessError
from harness.core.output import render
from harness.core.text import printable
from harness.project.repository import Repository
from harness.sessions.approvals import Approval
from harness.workflows import approve

_PROMPT = "Allow? [y]es, or [n]o and a reason if you like: "


class TerminalPrompt:
    def __init__(self, repo: Repository, *, colour: bool) -> None:
        self._repo, self._colour = repo, colour

    def question(self, approval: Approval) -> str:
        lines = [render(line, colour=self._colour) for line in request_lines(self._repo, approval)]
        return "\n".join([*lines, render([(_PROMPT, "bold")], colour=self._colour)])

    def answer(self, approval: Approval, line: str) -> str:
        word, _, reason = line.partition(" ")
        try:
            if line.lower() in ("y", "yes"):
                approve.allow(self._repo, approval.id)
            elif word.lower().rstrip(",:.") in ("n", "no"):
                approve.deny(self._repo, approval.id, reason.strip())
            else:
                return _PROMPT
        except HarnessError as error:
            elsewhere = f"you can also answer from another terminal: gz-ia approval allow {approval.id}"
            return printable("\n".join([f"error: {error.message}", *error.hints, elsewhere, _PROMPT]))
        return ""
