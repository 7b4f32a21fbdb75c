"""An interactive agent's pty, relayed to the terminal that the supervisor runs in."""

import asyncio
import os
import signal
import termios
import time
import tty
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from harness.runs.io.escapes import TerminalModes
from harness.runs.io.pipes import PipeReader, QueuedWriter, readable

KEYBOARD = 0
_HELD_BACK = 1 << 20
_TAIL_LENGTH = 1_000


class Terminal:
    def __init__(self, writer: QueuedWriter, screen: int, on_closed: Callable[[], None]) -> None:
        self._writer, self._screen, self._on_closed = writer, screen, on_closed
        self._settings = termios.tcgetattr(KEYBOARD)
        self._master, slave = os.openpty()
        termios.tcsetattr(slave, termios.TCSANOW, self._settings)
        self.stdio = (slave, slave, slave)
        self.modes = TerminalModes()
        self.last_output = 0.0
        self.output_tail = ""
        self._reader, self._keys = PipeReader(self._master), QueuedWriter()
        self._held: bytearray | None = None
        self._resized = asyncio.Event()
        self._resize()

    async def pump(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGWINCH, self._on_resize)
        self._take_keyboard()
        self._resize()
        try:
            async for data in self._reader.chunks():
                self.last_output = time.monotonic()
                text = data[-_TAIL_LENGTH:].decode(errors="replace")
                self.output_tail = (self.output_tail + text)[-_TAIL_LENGTH:]
                while self._held and len(self._held) > _HELD_BACK and not self.closed:
                    await asyncio.sleep(0.1)
                if self._held is None:
                    self._show(data)
                else:
                    self._held += data
                await self._writer.wait_for_room(self._reader)
        finally:
            self.end()
            loop.remove_signal_handler(signal.SIGWINCH)
            self._release_keyboard()
            self._keys.close_descriptor(self._master)
            self._keys.finish(wait=False)

    def end(self) -> None:
        self._reader.end()

    def type(self, keys: bytes) -> None:
        self._keys.write(self._master, keys)

    @property
    def closed(self) -> bool:
        return self._reader.ending

    @property
    def reads_lines(self) -> bool:
        """Whether the kernel gathers the agent's input into lines, and drops the end of a long one."""
        return bool(termios.tcgetattr(self._master)[tty.LFLAG] & termios.ICANON)

    @asynccontextmanager
    async def interrupted_for(self, text: str) -> AsyncIterator[None]:
        """Reset the terminal so that `text` can be shown, then restore the agent's screen and modes."""
        rows, columns = self._size()
        fits = sum(len(line) // columns + 1 for line in text.split("\n")) + 4 < rows
        # A second screen leaves the agent's untouched, but what scrolls off it is gone.
        second_screen = fits and not self.modes.alternate_screen
        self._held = bytearray()
        self._release_keyboard()
        self._writer.write(self._screen, b"\x1b[?1049h\x1b[H" if second_screen else b"\r\n")
        try:
            yield
        finally:
            scroll_away = b"\n" * rows + b"\x1b[H"
            self._writer.write(self._screen, b"\x1b[?1049l" if second_screen else scroll_away)
            if not self.closed:
                await self._writer.drain()  # raw mode would print its line endings wrongly
            held, self._held = self._held, None
            if not self.closed:
                self._writer.write(self._screen, self.modes.redo())
                self._take_keyboard()
                self._show(bytes(held))
                if not second_screen:  # every full-screen program redraws when its size changes
                    self._resize(narrower=1)
                    asyncio.get_running_loop().call_later(0.2, self._resize)

    async def resized(self) -> None:
        """Wait until the human's terminal changes its size, as it does when they attach."""
        self._resized.clear()
        await self._resized.wait()

    def _on_resize(self) -> None:
        self._resize()
        self._resized.set()

    def _show(self, data: bytes) -> None:
        self.modes.watch(data)
        self._writer.write(self._screen, data)

    def _take_keyboard(self) -> None:
        with suppress(termios.error):
            tty.setraw(KEYBOARD, termios.TCSANOW)
        asyncio.get_running_loop().add_reader(KEYBOARD, self._forward_keys)

    def _release_keyboard(self) -> None:
        asyncio.get_running_loop().remove_reader(KEYBOARD)
        self._writer.write(self._screen, self.modes.undo())
        with suppress(termios.error):
            termios.tcsetattr(KEYBOARD, termios.TCSANOW, self._settings)

    def _forward_keys(self) -> None:
        if keys := _read_keyboard():
            self.type(keys)
        elif keys is not None:
            asyncio.get_running_loop().remove_reader(KEYBOARD)
            self._on_closed()

    def _size(self) -> tuple[int, int]:
        with suppress(termios.error):
            rows, columns = termios.tcgetwinsize(KEYBOARD)
            if rows and columns:
                return rows, columns
        return 24, 80

    def _resize(self, narrower: int = 0) -> None:
        rows, columns = self._size()
        if not self.closed:
            with suppress(termios.error):
                termios.tcsetwinsize(self._master, (rows, columns - narrower))


def drop_typed_keys() -> None:
    with suppress(termios.error):
        termios.tcflush(KEYBOARD, termios.TCIFLUSH)


async def read_answer() -> str | None:
    """One line from the terminal, or None if it has been closed. Ctrl-D gives an empty line."""
    line = None
    while line is None:
        await readable(KEYBOARD)
        line = _read_keyboard()
    return line.decode(errors="replace").strip() if line or os.isatty(KEYBOARD) else None


def _read_keyboard() -> bytes | None:
    try:
        return os.read(KEYBOARD, 1 << 16)
    except BlockingIOError:
        return None
    except OSError:
        return b""
