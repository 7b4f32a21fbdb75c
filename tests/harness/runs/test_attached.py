"""While attached, tmux must not come between the human's terminal and the agent."""

import os
import select
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from harness.workflows import control
from tests.support import GZ_IA, eventually

pytestmark = [pytest.mark.usefixtures("terminal"), pytest.mark.slow]

CTRL_Q, WHEEL_UP = b"\x11", b"\x1b[<64;5;5M"


class Attached:
    """`session attach` on a bare pty, so that the test sees the very bytes."""

    def __init__(self, runs, term):
        self.runs, self.shown = runs, b""
        self.pty, theirs = os.openpty()
        termios.tcsetwinsize(self.pty, (40, 120))
        self.command = subprocess.Popen(
            [GZ_IA, "session", "attach", "s"],
            cwd=runs.checkout.path,
            env={**os.environ, "TERM": term},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        self.expect(b"listening")

    def read(self):
        with suppress(OSError):  # the command has ended
            while select.select([self.pty], [], [], 0)[0] and (data := os.read(self.pty, 1 << 16)):
                self.shown += data
        return self.shown

    def expect(self, data):
        eventually(lambda: data in self.read(), lambda: f"{data} in {self.shown}")

    def passes(self, key):
        heard = Path.home() / "keys"
        wanted = heard.read_bytes() + key
        os.write(self.pty, key)
        eventually(lambda: heard.read_bytes() == wanted, lambda: f"{key} after {heard.read_bytes()}")


@pytest.fixture
def attach(runs):
    attached = []

    def attach(then="exec cat >> ~/keys", term="xterm-256color"):
        runs.shell(f"seq 200; stty raw -echo; touch ~/keys; echo listening; {then}", interactive=True)
        attached.append(Attached(runs, term))
        return attached[0]

    yield attach
    control.stop(runs.repo, ["s"])
    for each in attached:
        os.close(each.pty)
        each.command.wait()


def test_every_key_but_ctrl_q_reaches_the_agent(attach):
    attached = attach()
    arrows_and_more = [b"\x1b[A", b"\x1b[1;5D", b"\x1b[5~", b"\x1bOP", b"\x1b[Z", b"\x1bb", b"\x1b\r"]
    shift_enter, once_tmuxs = b"\x1b[13;2u", [b"\x02", b"d", b"\x02", b"[", b"\x02", b"\x02"]
    for key in (*once_tmuxs, *(bytes([code]) for code in range(33)), *arrows_and_more, shift_enter):
        if key != CTRL_Q:
            attached.passes(key)
    os.write(attached.pty, CTRL_Q)
    attached.expect(b"running in the background")


def test_a_key_after_scrolling_back_reaches_the_agent(attach):
    attached = attach()
    for key in (b"q", b"\x02", b"\x1b[A"):
        attached.shown = b""
        os.write(attached.pty, WHEEL_UP * 2)
        attached.expect(b"[5/")  # where tmux says how far it has scrolled
        attached.passes(key)


@pytest.mark.parametrize("term", ["xterm-256color", "screen-256color"])
@pytest.mark.parametrize("copy", [r"\033]52;c;aGVsbG8=\007", r"\033Ptmux;\033\033]52;c;aGVsbG8=\007\033\\"])
def test_the_agents_copy_reaches_the_terminal(attach, copy, term):
    attached = attach(f"head -c 1 >/dev/null; printf '{copy}'; exec cat", term)
    os.write(attached.pty, b"c")
    attached.expect(b"\x1b]52;")
    attached.expect(b";aGVsbG8=")
