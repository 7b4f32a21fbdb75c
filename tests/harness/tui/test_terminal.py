"""The real command in a real terminal, for what Pilot cannot do: lending the terminal out."""

import os
import time

import pytest

from harness.sessions.records import is_live
from tests.support import GZ_IA, eventually

pytestmark = pytest.mark.slow


def test_without_a_terminal_it_says_so(repo):
    refusal = repo.gz(code=2).stderr
    assert "the dashboard needs a terminal" in refusal and "hint: list the sessions" in refusal


def test_attach_and_come_back(sessions, terminal):
    sessions.runs.start(interactive=True)
    terminal.start(sessions.checkout.path, GZ_IA, size=(80, 24))
    terminal.expect("◇ idle")
    terminal.press("t")
    terminal.expect("Ctrl-Q detaches")
    terminal.press("abc")
    terminal.expect("> 3 bytes")
    terminal.press("C-q")
    terminal.expect("back from s")
    terminal.press("C-q", "4")
    terminal.expect("> 3 bytes")
    terminal.press("q")
    terminal.expect("[exit 0]")
    assert is_live(sessions.repo, "s")


def test_without_tmux_the_agent_takes_over_the_terminal(sessions, terminal, hide_program, monkeypatch):
    path = os.environ["PATH"]
    hide_program("tmux")
    without_tmux = os.environ["PATH"]
    monkeypatch.setenv("PATH", path)
    terminal.start(sessions.checkout.path, "env", f"PATH={without_tmux}", "PS1=ready>", GZ_IA, size=(80, 24))
    terminal.expect("No sessions yet")
    terminal.press("n")
    terminal.expect("takes over this terminal")
    terminal.press("Enter")
    terminal.expect("ready>")
    terminal.press("C-c")
    terminal.expect("^C")
    terminal.press("echo hi > made.txt; exit", "Enter")
    terminal.expect("back from")
    terminal.expect("A made.txt")


def test_a_signing_program_can_ask_for_its_passphrase(sessions, terminal, home):
    signer = home / "signer"
    signer.write_text(
        "#!/bin/sh\ncat >/dev/null\nprintf 'Passphrase: ' >/dev/tty\nread word </dev/tty\n"
        "printf '\\n[GNUPG:] SIG_CREATED D\\n' >&2\n"
        'printf -- "-----BEGIN PGP SIGNATURE-----\\n$word\\n-----END PGP SIGNATURE-----\\n"\n'
    )
    signer.chmod(0o755)
    sessions.add("s", {"a.txt": "a\n"})
    sessions.checkout.git("config", "commit.gpgsign", "true")
    sessions.checkout.git("config", "gpg.program", signer)
    terminal.start(sessions.checkout.path, GZ_IA)
    terminal.expect("A a.txt")
    terminal.press("g")
    terminal.expect("y land")

    def answered():  # a dialog ignores keys that come without a pause
        time.sleep(1)
        return "y land" not in terminal.screen or terminal.press("y")

    eventually(answered)
    terminal.expect("Passphrase:")
    terminal.press("sesame", "Enter")
    terminal.expect("1 file landed on main")
    assert "sesame" in sessions.checkout.git("cat-file", "commit", "HEAD")
