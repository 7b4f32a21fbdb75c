"""The private tmux server of a detached interactive run. Each run has its own, which ends with it."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.sessions.socket_folder import TMUX_SOCKET

DETACH_KEY = "Ctrl-Q"

# -q: a setting that an older tmux lacks is no error.
_SETTINGS = """\
set -gq mouse on
set -gq history-limit 20000
set -sq escape-time 10
set -sq focus-events on
set -gq status-style reverse
set -gq status-left-length 80
set -gq status-left " gz-ia: #S "
set -gq status-right " {key} detaches "
set -gq window-status-current-format ""
if -F "#{{==:#{{default-terminal}},screen}}" "set -g default-terminal screen-256color"
bind -n C-q detach-client
set -gq assume-paste-time 0
# Every other key is the agent's.
set -g prefix None
set -g prefix2 None
# Without "always", an agent that asks for keys in a way that tmux does not know loses Shift-Enter.
set -sq extended-keys always
set -sq extended-keys-format csi-u
set -saq terminal-features ",xterm*:extkeys,tmux*:extkeys"
# An agent copies with OSC 52, which it wraps for passthrough if it sees that it is in tmux.
set -sq set-clipboard on
set -saq terminal-features ",*:clipboard"
set -gq allow-passthrough on
# These open menus, and a second pane would keep the server alive after the run.
unbind -n MouseDown3Pane
unbind -n M-MouseDown3Pane
unbind -n MouseDown3Status
unbind -n M-MouseDown3Status
unbind -n MouseDown3StatusLeft
unbind -n M-MouseDown3StatusLeft
# The wheel scrolls back and a drag copies. A key returns to the agent, and reaches it.
set -g mode-keys emacs
unbind -a -T copy-mode
bind -T copy-mode WheelUpPane send -X -N 5 scroll-up
bind -T copy-mode WheelDownPane send -X -N 5 scroll-down
bind -T copy-mode MouseDrag1Pane send -X begin-selection
bind -T copy-mode MouseDragEnd1Pane send -X copy-selection-and-cancel
bind -T copy-mode C-q "send -X cancel; detach-client"
bind -T copy-mode Any if -F "#{{mouse_pane}}" "" "send -X cancel; send"
"""


def require_tmux() -> None:
    if not shutil.which("tmux"):
        raise HarnessError(
            "tmux_missing",
            "an interactive agent can only be detached in tmux, which is not installed",
            "install tmux with your package manager, or add --headless",
        )


def start(socket_folder: Path, session: str, argv: Sequence[str], env: Mapping[str, str]) -> None:
    settings = socket_folder / "tmux.conf"
    settings.write_text(_SETTINGS.format(key=DETACH_KEY))
    columns, rows = map(str, shutil.get_terminal_size((120, 40)))
    new = ["new-session", "-d", "-s", session, "-x", columns, "-y", rows]
    result = _run(socket_folder, "-f", str(settings), *new, "--", *argv, env=env)
    if result.returncode:
        raise HarnessError(
            "tmux", f"tmux could not start: {result.stderr.strip()}", "do without it: add --headless"
        )


def attach_argv(socket_folder: Path) -> list[str]:
    return [*_tmux(socket_folder), "attach-session"]


def screen(socket_folder: Path) -> str | None:
    """Wrapped lines are joined, or else a secret that spans two could not be masked."""
    result = _run(socket_folder, "capture-pane", "-p", "-J", env=os.environ)
    return None if result.returncode else "\n".join(map(str.rstrip, result.stdout.split("\n")))


def _tmux(socket_folder: Path) -> list[str]:
    return ["tmux", "-u", "-S", str(socket_folder / TMUX_SOCKET)]


def _run(socket_folder: Path, *args: str, env: Mapping[str, str]) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [*_tmux(socket_folder), *args],
        cwd="/",
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
