"""What a run shows on the supervisor's terminal: a headless agent's progress, and requests to answer."""

import sys
from typing import Any, TextIO

from harness.cli.requests import request_lines
from harness.core.errors import HarnessError
from harness.core.output import Span, colourful, render
from harness.core.text import printable
from harness.project.repository import Repository
from harness.runs.io.pipes import Outlet
from harness.runs.supervisor.events import summarize_call, summary
from harness.sessions.approvals import Approval
from harness.workflows import approve
from orchy import EventBus

_PROMPT = "Allow? [y]es, or [n]o and a reason if you like: "


class Console:
    """What the agent says goes to `results`. What it does goes to stderr."""

    def __init__(self, outlet: Outlet, results: TextIO) -> None:
        self._outlet, self._results = outlet, results
        self._mid_line: TextIO | None = None
        self._carriage_return = {"stdout": "", "stderr": ""}

    def subscribe(self, bus: EventBus) -> None:
        bus.subscribe("*", self._show)

    def _show(self, topic: str, data: dict[str, Any]) -> None:
        match topic, data:
            case "output", {"stream": stream, "text": text}:
                self._pass_on(stream, text)
            case "message", {"role": "assistant", "text": text}:
                self._line(self._results, text.rstrip("\n"))
            case "tool.started", {"id": id, "tool": tool, "input": input} if id != "command":
                self._line(sys.stderr, (f"→ {summarize_call(tool, input)}", "dim"))
            case "tool.finished", {"id": id, "tool": tool, "ok": False, "output": text} if id != "command":
                self._line(sys.stderr, (f"  {tool} failed: {summary(text)}", "yellow"))
            case "approval.requested", {"id": id, "tool": tool, "input": input}:
                self._line(sys.stderr, (f"? {summarize_call(tool, input)}", "yellow bold"))
                self._line(sys.stderr, (f"  from any terminal: gz-ia approval allow {id} (or deny)", "dim"))
            case "approval.decided", {"id": id, "decision": decision}:
                self._line(sys.stderr, (f"  request {id} was {decision}", "dim"))
            case "note", {"message": message}:
                self._line(sys.stderr, ("note: ", "cyan"), message)
            case "run.finished", _:
                self._end_line()

    def _pass_on(self, name: str, text: str) -> None:
        """A carriage return at the end of a chunk may be half of a line ending."""
        whole = self._carriage_return[name] + text
        self._carriage_return[name] = "\r" if text.endswith("\r") else ""
        if shown := whole.removesuffix(self._carriage_return[name]):
            stream = self._results if name == "stdout" else sys.stderr
            self._write(stream, printable(shown))
            self._mid_line = None if shown.endswith("\n") else stream

    def _line(self, stream: TextIO, *spans: Span) -> None:
        self._end_line()
        self._write(stream, render(spans, colour=colourful(stream)) + "\n")

    def _end_line(self) -> None:
        if self._mid_line:
            self._write(self._mid_line, "\n")
            self._mid_line = None

    def _write(self, stream: TextIO, text: str) -> None:
        self._outlet.write(stream.fileno(), text.encode(stream.encoding, "replace"))


class Questions:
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
