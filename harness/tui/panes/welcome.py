"""What a newcomer sees."""

from harness.tui.render.spans import HANG, Line

_STEPS = {
    "n": "Start an agent on a task. It gets a worktree and a branch of its own.",
    "a": "Answer it when it asks to run a command or change a file.",
    "d": "Read its diff, and send it your notes.",
    "g": "Get the work into your checkout. Until then, your files stay as they are.",
}

WELCOME: list[Line] = [
    (),
    [("No sessions yet.", "bold")],
    (),
    [("Run coding agents side by side on this repository, and decide what lands.", "")],
    (),
    *([(f"  {key}  ", "accent bold"), HANG, (text, "")] for key, text in _STEPS.items()),
    (),
    [("Press ", "dim"), ("n", "accent bold"), (" to begin. Agents go on when you quit.", "dim")],
    [("To see which agents are installed, run: gz-ia doctor", "dim")],
]
