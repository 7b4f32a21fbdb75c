"""The tutorial's commands, read from its page and run in a real terminal. The recording uses this too."""

import re
from pathlib import Path
from typing import NamedTuple

from tests.support import eventually

PAGE = Path(__file__).parents[1] / "docs/tutorial/README.md"


class Step(NamedTuple):
    commands: str
    shown: str
    """The `text` block that follows the commands, if there is one."""


def steps():
    """Each `sh` block but those of the last section, which need a real agent."""
    text = PAGE.read_text().rpartition("\n## ")[0]
    return [Step(*found) for found in re.findall(r"(?s)```sh\n(.*?)\n```(?:\n\n```text\n(.*?)\n```)?", text)]


def play(terminal, folder, size):
    """Run the steps in one shell, each on an empty screen, and yield each one once it has ended."""
    clear = r"printf '\033[H\033[2J'"
    script = "".join(
        f"{clear}\n{step.commands}\necho '[step {n}]'; read _\n" for n, step in enumerate(steps())
    )
    (folder / "tutorial.sh").write_text(script)
    terminal.start(folder, "sh", "-e", "tutorial.sh", size=size)
    for n, step in enumerate(steps()):
        if re.search(r"(?m)^\? .* Yes$", step.shown):
            _expect(terminal, "(y/N)")
            terminal.press("y")
        _expect(terminal, f"[step {n}]")
        yield step
        terminal.press("Enter")


def _expect(terminal, text):
    eventually(lambda: text in (screen := terminal.screen) or "[exit " in screen, lambda: terminal.screen)
    assert text in terminal.screen, terminal.screen
