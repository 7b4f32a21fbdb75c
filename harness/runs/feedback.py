"""What an agent is told about a check that failed, and how outside text is quoted to it."""

import re

from harness.core.text import printable
from harness.sessions.schema import CommandResult

_OPENING = "The project's check fails on your work."
_MOST_OUTPUT = 12_000
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def quote(text: str) -> str:
    """Every line is marked, so nothing in the text can pass for the end of the quotation."""
    return "\n".join(f"> {line}".rstrip() for line in printable(text).strip("\n").splitlines())


def with_failed_check(prompt: str | None, failed: CommandResult) -> str:
    """The prompt, less any earlier failure, and then this one."""
    quoted = quote(_COLOURS.sub("", failed.output)[-_MOST_OUTPUT:]) or "(It printed nothing.)"
    failure = (
        f"{_OPENING} Find the cause and fix it. Do not weaken or remove a test to make it pass.\n\n"
        f"This command exited with code {failed.exit_code}, in a fresh copy of your worktree "
        f"that lacks the ignored files you made:\n\n{failed.command}\n\nThe end of its output:\n\n{quoted}\n"
    )
    return "\n\n".join(filter(None, [(prompt or "").partition(_OPENING)[0].rstrip(), failure]))
