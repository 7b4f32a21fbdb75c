"""The flags that `new` and `resume` share."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.cli.common import Json
from harness.core.errors import InputError
from harness.core.model import Mode, Sandbox
from harness.core.text import decode, parse_duration

if TYPE_CHECKING:
    from harness.runs.spec import RunOptions


@dataclass(frozen=True, kw_only=True)
class RunFlags:
    """In the order of the help. Each goes to the field of `RunOptions` that has its name."""

    driver: Annotated[
        str | None, typer.Option("--driver", metavar="NAME", help="The agent to run. See: gz-ia driver list.")
    ] = None
    mode: Annotated[Mode | None, typer.Option("--mode", help="What the agent may do without asking.")] = None
    model: Annotated[
        str | None, typer.Option("--model", metavar="NAME", help="The model, as the agent names it.")
    ] = None
    prompt: Annotated[
        str | None, typer.Option("--prompt", "-p", metavar="TEXT", help="What to tell the agent.")
    ] = None
    prompt_file: Annotated[
        str | None,
        typer.Option("--prompt-file", metavar="FILE", help="Read the prompt from FILE, or - for stdin."),
    ] = None
    headless: Annotated[
        bool | None,
        typer.Option(
            "--headless/--interactive",
            show_default=False,
            help="Run without the agent's own screen, or with it. The default is interactive on a terminal.",
        ),
    ] = None
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Run in the background, and return at once.")
    ] = False
    timeout: Annotated[
        str | None,
        typer.Option("--timeout", metavar="DUR", help="Fail the run after this long, such as 30m."),
    ] = None
    until_check: Annotated[
        bool | None,
        typer.Option(
            "--until-check/--no-until-check",
            show_default=False,
            help="Run the check when the agent ends, and send it each failure until the check passes.",
        ),
    ] = None
    max_rounds: Annotated[
        int | None,
        typer.Option("--max-rounds", metavar="N", min=1, help="Fail after N rounds of that; by default 5."),
    ] = None
    max_time: Annotated[
        str | None,
        typer.Option("--max-time", metavar="DUR", help="The session's budget of time, over all its runs."),
    ] = None
    max_cost: Annotated[
        str | None, typer.Option("--max-cost", metavar="USD", help="Its budget of cost, such as 2.50.")
    ] = None
    max_tokens: Annotated[
        str | None,
        typer.Option("--max-tokens", metavar="N", help="Its budget of tokens, in and out, such as 500k."),
    ] = None
    sandbox: Annotated[
        Sandbox | None,
        typer.Option(
            "--sandbox", help="repo protects the repository; strict also your files, keys and network."
        ),
    ] = None
    allow: Annotated[
        list[str] | None,
        typer.Option(
            "--allow", metavar="RULE", help="An approval rule to keep for this session. Repeatable."
        ),
    ] = None
    toolkits: Annotated[
        list[str] | None,
        typer.Option(
            "--toolkit",
            "-T",
            metavar="NAME",
            help="A toolkit for the agent, or none. Repeatable, and remembered.",
        ),
    ] = None
    json: Json = False
    args: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGS...]", help="Passed to the agent unchanged.")
    ] = None


def with_run_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of `RunFlags` as a parameter, and give the command them all as `flags`."""
    own, shared = signature(command), signature(RunFlags).parameters

    @wraps(command)
    def wrapper(**given: Any) -> None:
        flags = RunFlags(**{name: given.pop(name) for name in shared})
        command(flags=flags, **given)

    parameters = [*(p for p in own.parameters.values() if p.name != "flags"), *shared.values()]
    wrapper.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    return wrapper


def run_options(context: typer.Context, flags: RunFlags) -> "RunOptions":
    from harness.runs.budget import parse_budget
    from harness.runs.spec import RunOptions

    args = _after_dashes(context)
    if flags.args and len(flags.args) > len(args):
        raise InputError(
            "usage",
            f"unexpected argument {flags.args[0]!r}",
            'a prompt goes after -p, in quotes: -p "…"',
            "a name goes after --name, and arguments for the agent after --",
        )
    values: dict[str, Any] = vars(flags) | {
        "interactive": _is_interactive(flags),  # before the prompt, which may replace stdin
        "prompt": _read_prompt(flags.prompt, flags.prompt_file),
        "allow": tuple(flags.allow or ()),
        "toolkits": tuple(name.strip() for names in flags.toolkits or () for name in names.split(",")),
        "args": tuple(args),
    }
    if flags.headless is False and not (flags.detach or (has_keyboard() and _has_screen(flags))):
        raise InputError("usage", "an interactive run needs a terminal", "add --detach, and attach later")
    if flags.max_rounds and not flags.until_check:
        raise InputError("usage", "--max-rounds limits the rounds of --until-check", "add --until-check")
    for measure in ("time", "cost", "tokens"):
        values[f"max_{measure}"] = parse_budget(measure, values[f"max_{measure}"])
    values["timeout"] = None if flags.timeout is None else parse_duration(flags.timeout)
    del values["headless"], values["prompt_file"], values["json"]
    return RunOptions(**values)


def _is_interactive(flags: RunFlags) -> bool:
    if flags.headless is None and flags.until_check:
        return False
    return has_keyboard() and _has_screen(flags) if flags.headless is None else not flags.headless


def _has_screen(flags: RunFlags) -> bool:
    return os.isatty(2 if flags.json else 1)


def _after_dashes(context: typer.Context) -> list[str]:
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
        return os.isatty(0)  # not our controlling terminal, so job control does not apply


def read_text(path: str) -> str:
    if path == "-":
        return decode(sys.stdin.buffer.read(), "standard input")
    try:
        return decode(Path(path).read_bytes(), path)
    except OSError as error:
        raise InputError(
            "invalid_input", f"cannot read {path}: {error.strerror}", "name a text file, or - for stdin"
        ) from error


def _read_prompt(typed: str | None, path: str | None) -> str | None:
    if typed is not None and path is not None:
        raise InputError("usage", "there are two prompts", "give either --prompt or --prompt-file")
    prompt = typed if path is None else read_text(path)
    if typed:
        decode(os.fsencode(typed), "the prompt")  # only to refuse bytes that are not text
    if prompt is not None and not prompt.strip():
        raise InputError("invalid_input", "the prompt is empty", "say what the agent is to do, or give none")
    if path == "-":
        with suppress(OSError):  # reopen the terminal as stdin, so that the human can answer requests
            os.dup2(terminal := os.open(os.ttyname(2), os.O_RDWR | os.O_NOCTTY), 0)
            os.close(terminal)
    return prompt
