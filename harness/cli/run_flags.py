"""The flags that `new` and `resume` share."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.core.errors import InputError
from harness.core.model import Mode, Sandbox
from harness.core.text import decode, parse_duration

if TYPE_CHECKING:
    from harness.workflows.start import RunOptions

DriverName = Annotated[
    str | None, typer.Option("--driver", metavar="NAME", help="The agent to run. See: gz-ia driver list.")
]
ModeName = Annotated[Mode | None, typer.Option("--mode", help="What the agent may do without asking.")]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="The model, as the agent names it.")
]
Prompt = Annotated[str | None, typer.Option("--prompt", "-p", metavar="TEXT", help="What to tell the agent.")]
PromptFile = Annotated[
    str | None,
    typer.Option("--prompt-file", metavar="FILE", help="Read the prompt from FILE, or - for stdin."),
]
Headless = Annotated[
    bool | None,
    typer.Option(
        "--headless/--interactive",
        show_default=False,
        help="Run without the agent's own screen, or with it. The default is interactive on a terminal.",
    ),
]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Run in the background, and return at once.")]
Timeout = Annotated[
    str | None, typer.Option("--timeout", metavar="DUR", help="Fail the run after this long, such as 30m.")
]
SandboxName = Annotated[
    Sandbox | None, typer.Option("--sandbox", help="Make the repository read-only but for the worktree.")
]
Args = Annotated[
    list[str] | None, typer.Argument(metavar="[-- ARGS...]", help="Passed to the agent unchanged.")
]


def run_options(context: typer.Context) -> "RunOptions":
    from harness.workflows.start import RunOptions

    flags, passed_on = context.params, after_dashes(context)
    if len(flags["args"] or ()) > len(passed_on):
        raise InputError(
            "usage",
            f"unexpected argument {flags['args'][0]!r}",
            'a prompt goes after -p, in quotes: -p "…"',
            "a name goes after --name, and arguments for the agent after --",
        )
    if flags["prompt"] is not None and flags["prompt_file"] is not None:
        raise InputError("usage", "there are two prompts", "give either --prompt or --prompt-file")
    interactive = has_keyboard() if flags["headless"] is None else not flags["headless"]
    screen = os.isatty(2 if flags["json"] else 1)
    prompt = _prompt(flags["prompt"], flags["prompt_file"])
    if flags["headless"] is False and not (flags["detach"] or (has_keyboard() and screen)):
        raise InputError("usage", "an interactive run needs a terminal", "add --detach, and attach later")
    return RunOptions(
        driver=flags["driver"],
        mode=flags["mode"],
        model=flags["model"],
        prompt=prompt,
        interactive=interactive and (screen or flags["headless"] is False),
        detach=flags["detach"],
        timeout=None if flags["timeout"] is None else parse_duration(flags["timeout"]),
        sandbox=flags["sandbox"],
        args=tuple(passed_on),
    )


def after_dashes(context: typer.Context) -> list[str]:
    """The words after `--`, which the parser does not tell from other arguments."""
    words: list[str] = context.find_root().obj
    positional = [*filter(None, [context.params.get("session")]), *(context.params["args"] or ())]
    starts = (at + 1 for at, word in enumerate(words) if word == "--")
    return next((words[at:] for at in starts if len(words) - at <= len(positional)), [])


def has_keyboard() -> bool:
    """Whether we may read a terminal. A job in the background would be suspended for trying."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return os.isatty(0)  # one that does not control us has no background


def read_text(path: str) -> str:
    if path == "-":
        return decode(sys.stdin.buffer.read(), "standard input")
    try:
        return decode(Path(path).read_bytes(), path)
    except OSError as error:
        raise InputError(
            "invalid_input", f"cannot read {path}: {error.strerror}", "name a text file, or - for stdin"
        ) from error


def _prompt(typed: str | None, path: str | None) -> str | None:
    prompt = typed if path is None else read_text(path)
    if typed:
        decode(os.fsencode(typed), "the prompt")  # only to refuse bytes that are not text
    if prompt is not None and not prompt.strip():
        raise InputError("invalid_input", "the prompt is empty", "say what the agent is to do, or give none")
    if path == "-":
        with suppress(OSError):  # the prompt has used up stdin, and the human can still answer requests
            os.dup2(terminal := os.open(os.ttyname(2), os.O_RDWR | os.O_NOCTTY), 0)
            os.close(terminal)
    return prompt
