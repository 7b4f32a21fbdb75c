"""Show changed files and patches."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from harness.core import output
from harness.core.output import Span
from harness.core.text import plural

if TYPE_CHECKING:
    from harness.git.trees import FileChange

_LETTERS = {"added": ("A", "green"), "deleted": ("D", "red"), "renamed": ("R", "cyan")}
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def print_files(files: "Sequence[FileChange]", *, err: bool = False) -> None:
    rows: list[tuple[Span, ...]] = [
        (
            "",
            _LETTERS.get(file.status, ("M", "yellow")),
            " -> ".join(file.paths),
            "binary" if file.added is None else f"+{file.added} -{file.deleted}",
        )
        for file in files
    ]
    output.table((), rows, err=err)


def totals(files: "Sequence[FileChange]") -> str:
    added, deleted = sum(file.added or 0 for file in files), sum(file.deleted or 0 for file in files)
    return f"{plural(len(files), 'file')}, +{added} -{deleted}"


def print_exact(content: bytes) -> None:
    """A pipe or a file gets the exact bytes. A terminal gets control characters escaped."""
    if sys.stdout.isatty():
        page(output.render([os.fsdecode(content)], colour=False))
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()


def print_patch(patch: str) -> None:
    if sys.stdout.isatty():
        page(output.render(styled_patch(patch), colour=output.colourful(sys.stdout)))
    else:
        print_exact(os.fsencode(patch))


def styled_patch(patch: str) -> Iterator[Span]:
    in_header = False
    for line in patch.removesuffix("\n").split("\n"):
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        style = "bold" if in_header else _LINE_STYLES.get(line[:1], "")
        yield line.removesuffix("\r"), "yellow bold" if line.startswith("hunk ") else style
        yield "\n"


def page(text: str) -> None:
    """Use the pager when the text is taller than the terminal."""
    import shutil
    import signal
    import subprocess

    pager = os.environ.get("PAGER", "less" if shutil.which("less") else "")
    if not pager or text.count("\n") < shutil.get_terminal_size().lines - 1:
        print(text, end="" if text.endswith("\n") else "\n", flush=True)
        return
    with subprocess.Popen(
        pager, shell=True, stdin=subprocess.PIPE, env={"LESS": "FRX", **os.environ}
    ) as process:
        previous = signal.signal(signal.SIGINT, signal.SIG_IGN)  # let the pager handle Ctrl-C
        with suppress(BrokenPipeError):
            process.communicate(text.encode())
        signal.signal(signal.SIGINT, previous)
    if process.returncode == 127:  # no such pager; a diff counts as reviewed, so it must be shown
        print(text, end="", flush=True)
