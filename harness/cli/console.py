"""Print a headless agent's progress on the supervisor's terminal."""

import sys
from typing import Any, TextIO

from harness.core.output import Span, colourful, render
from harness.core.text import printable
from harness.runs.io.pipes import QueuedWriter
from harness.runs.supervisor.events import summarize_call, summary
from orchy import EventBus


class Console:
    """What the agent says goes to `results`. What it does goes to stderr."""

    def __init__(self, writer: QueuedWriter, results: TextIO) -> None:
        self._writer, self._results = writer, results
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
            case "approval.decided", {"decision": decision, "rule": str(rule)}:
                self._line(sys.stderr, (f"  {decision} by {summary(rule)}", "dim"))
            case "approval.decided", {"id": id, "decision": decision}:
                self._line(sys.stderr, (f"  request {id} was {decision}", "dim"))
            case "note", {"message": message}:
                self._line(sys.stderr, ("note: ", "cyan"), message)
            case "state.changed", {"state": "checking"}:
                self._line(sys.stderr, ("→ running the check", "dim"))
            case "round.finished", {"round": number, "ok": True}:
                self._line(sys.stderr, (f"  round {number}: the check passed", "green"))
            case "round.finished", {"round": number, "command": command, "output": text}:
                self._line(sys.stderr, (f"  round {number}: {summary(command)} failed", "yellow"))
                for line in text.splitlines()[-5:]:
                    self._line(sys.stderr, (f"    {summary(line)}", "dim"))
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
        self._writer.write(stream.fileno(), text.encode(stream.encoding, "replace"))
