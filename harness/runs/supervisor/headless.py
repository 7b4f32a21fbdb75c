"""A headless agent's standard streams."""

import asyncio
import codecs
import os
from collections.abc import Iterator

from drivers import Translator
from harness.core.secrets import mask
from harness.runs.io.pipes import PipeReader, QueuedWriter
from harness.runs.supervisor.events import EventHandler, summary
from harness.runs.supervisor.recorder import Recorder

LONGEST_LINE = 4 << 20
LOGGED_OUTPUT = 4_000_000
"""How many characters of each plain stream a run logs. Past that, only the end is kept."""
_PIECE = 32_000
_MARGIN = 16_000  # longer than any secret, so that no cut leaves half of one unmasked
_TAIL_LENGTH = 2_000


class LineSplitter:
    """Splits a stream into lines. An overlong one comes out as None, and is never held in memory."""

    def __init__(self, longest: int = LONGEST_LINE) -> None:
        self._longest = longest
        self._partial: bytearray | None = bytearray()

    def feed(self, data: bytes) -> Iterator[str | None]:
        *whole, rest = data.split(b"\n")
        for piece in whole:
            self._extend(piece)
            line, self._partial = self._partial, bytearray()
            if line is None or line.strip():
                yield None if line is None else line.decode(errors="replace").removesuffix("\r")
        self._extend(rest)

    def _extend(self, piece: bytes) -> None:
        if self._partial is not None and len(self._partial) + len(piece) <= self._longest:
            self._partial += piece
        else:
            self._partial = None


class StreamLog:
    """Logs one plain stream as `message` events: in batches, masked, and up to a limit."""

    def __init__(self, recorder: Recorder, stream: str) -> None:
        self._recorder, self._stream = recorder, stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = ""
        self._logged = self._dropped = 0
        self.output_tail = ""

    def feed(self, data: bytes) -> None:
        text = self._decoder.decode(data, final=not data)
        self._recorder.bus.publish("output", {"stream": self._stream, "text": text})
        self._pending += text
        if len(self._pending) <= _PIECE + _MARGIN:
            return
        if self._logged < LOGGED_OUTPUT:
            self._log(keep=_MARGIN)
        else:
            self._dropped += len(self._pending) - _PIECE - _MARGIN
            self._pending = self._pending[-_PIECE - _MARGIN :]

    def flush_lines(self) -> None:
        if self._logged < LOGGED_OUTPUT and "\n" in self._pending:
            self._log(keep=0)

    def finish(self) -> None:
        self.feed(b"")
        text, self._pending = mask(self._pending), ""
        if self._dropped:
            self._recorder.note(f"[cut: about {self._dropped + _MARGIN} characters of {self._stream}]")
            text = text[_MARGIN:]
        self._publish(text)

    def _log(self, keep: int) -> None:
        """Log whole lines. With `keep`, leave that much, and cut an endless line if need be."""
        text = mask(self._pending)
        limit = max(len(text) - keep, 0)
        end = text.rfind("\n", 0, limit) + 1 or (limit if keep else 0)
        self._pending = text[end:]
        self._publish(text[:end])

    def _publish(self, text: str) -> None:
        self._logged += len(text)
        self.output_tail = (self.output_tail + text)[-_TAIL_LENGTH:]
        while text:
            end = len(text) if len(text) <= _PIECE else text.rfind("\n", 0, _PIECE) + 1 or _PIECE
            self._recorder.publish("message", role=self._stream, text=text[:end].removesuffix("\n"))
            text = text[end:]

    @property
    def last_line(self) -> str:
        return summary(self.output_tail.strip().rpartition("\n")[2])


class HeadlessStreams:
    """Feeds the agent its prompt, and passes what it prints to the driver, the log and the console."""

    def __init__(
        self,
        recorder: Recorder,
        events: EventHandler,
        writer: QueuedWriter,
        *,
        stdin: str | None,
        plain: bool,
    ) -> None:
        self._recorder, self._events, self._writer, self._plain = recorder, events, writer, plain
        output, errors = os.pipe(), os.pipe()
        self.stdio = (_stdin_with(stdin), output[1], errors[1])
        self._ours = (output[0], errors[0])
        self._output, self._errors = map(PipeReader, self._ours)
        self._stdout, self._stderr = StreamLog(recorder, "stdout"), StreamLog(recorder, "stderr")

    async def pump(self) -> None:
        try:
            await asyncio.gather(self._pump_output(), self._pump_errors())
        finally:
            for descriptor in self._ours:
                os.close(descriptor)
        self._stdout.finish()
        self._stderr.finish()
        self.tick()

    def tick(self) -> None:
        self._stdout.flush_lines()
        self._stderr.flush_lines()
        if tail := self._stdout.output_tail.strip():
            self._recorder.record.last_message, self._recorder.record.activity = tail, self._stdout.last_line

    def end(self) -> None:
        self._output.end()
        self._errors.end()

    @property
    def output_tail(self) -> str:
        return self._stderr.output_tail

    @property
    def last_error_line(self) -> str:
        return self._stderr.last_line

    async def _pump_output(self) -> None:
        translated = type(self._events.translator).line is not Translator.line
        lines = LineSplitter()
        async for data in self._output.chunks():
            if self._plain:
                self._stdout.feed(data)
            if translated:
                self._translate(lines.feed(data))
            await self._writer.wait_for_room(self._output)
        self._translate(lines.feed(b"\n"))

    def _translate(self, lines: Iterator[str | None]) -> None:
        for line in lines:
            if line is None:
                self._recorder.note(f"skipped a line of more than {LONGEST_LINE >> 20} MB")
            else:
                self._events.line(line)

    async def _pump_errors(self) -> None:
        async for data in self._errors.chunks():
            self._stderr.feed(data)
            await self._writer.wait_for_room(self._errors)


def _stdin_with(text: str | None) -> int:
    """A descriptor that gives the text and then ends. Several agents hang on one that stays open."""
    if text is None:
        return os.open(os.devnull, os.O_RDONLY)
    theirs, ours = os.pipe()
    writer = QueuedWriter()
    writer.write(ours, text.encode(errors="replace"))
    writer.close_descriptor(ours)
    writer.finish(wait=False)
    return theirs
