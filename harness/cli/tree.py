"""The tree of commands. A command's module is imported only when that command is wanted."""

from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from harness.cli.groups import Commands


@dataclass(frozen=True)
class Group:
    help: str
    commands: "dict[str, str | Group]"
    """Each leaf is `module:function`, below `harness.cli.commands`."""


COMMANDS: dict[str, str | Group] = {
    "session": Group(
        "Start agents in worktrees of their own, then review and land their work.",
        {
            "new": "start:new",
            "resume": "start:resume",
            "batch": "batch:batch",
            "prepare": "prepare:prepare",
            "trust": "trust:trust",
            "list": "listing:list_",
            "show": "listing:show",
            "path": "path:path",
            "exec": "path:exec_",
            "open": "editor:open_",
            "attach": "control:attach",
            "send": "control:send",
            "stop": "control:stop",
            "mode": "mode:mode",
            "wait": "control:wait",
            "logs": "logs:logs",
            "transcript": "transcript:transcript",
            "dismiss": "dismiss:dismiss",
            "metrics": "metrics:metrics",
            "read": "read:read",
            "diff": "diff:diff",
            "get": "get:get",
            "discard": "discard:discard",
            "undo": "undo:undo",
            "sync": "sync:sync",
            "resolve": "resolve:resolve",
            "check": "check:check",
            "compare": "compare:compare",
            "keep": "compare:keep",
            "overlap": "overlap:overlap",
            "checkpoints": "checkpoints:checkpoints",
            "rewind": "checkpoints:rewind",
            "rm": "remove:rm",
            "restore": "remove:restore",
            "prune": "remove:prune",
            "pr": "pr:pr",
        },
    ),
    "approval": Group(
        "Answer what agents ask, from one inbox.",
        {
            "list": "approval:list_",
            "allow": "approval:allow",
            "deny": "approval:deny",
            "rules": "rules:rules",
            "test": "rules:test",
        },
    ),
    "note": Group(
        "Write review notes, and send them to the agent.",
        {
            "add": "note:add",
            "list": "note:list_",
            "edit": "note:edit",
            "drop": "note:drop",
            "send": "note:send",
        },
    ),
    "driver": Group("The agents that gz-ia can run.", {"list": "driver:list_"}),
    "toolkit": Group(
        "Instructions, skills and tools that every agent gets.",
        {
            "list": "toolkit:list_",
            "show": "toolkit:show",
            "new": "toolkit:new",
            "add": "toolkit:add",
            "update": "toolkit:update",
            "remove": "toolkit:remove",
        },
    ),
    "memory": Group(
        "Notes that every later run gets.",
        {
            "list": "memory:list_",
            "review": "memory:review",
            "add": "memory:add",
            "keep": "memory:keep",
            "drop": "memory:drop",
        },
    ),
    "secret": Group("The secrets that toolkits may use.", {"list": "secret:list_"}),
    "host": Group(
        "Other machines, containers and clusters to run sessions on.",
        {"list": "host:list_", "check": "host:check"},
    ),
    "init": "project:init",
    "trust": "project:trust",
    "doctor": "doctor:doctor",
    "mcp": "mcp:mcp",
    "tool": Group("Orchy's tools, from a shell.", {"list": "tool:list_", "call": "tool:call"}),
    "github": Group(
        "Read issues and commits, and post comments.",
        {"issues": "github:issues", "commits": "github:commits", "comment": "github:comment"},
    ),
    "agent": Group("The built-in agent.", {"run": "agent:run", "eval": "agent:eval_"}),
}

CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


class PlainHelpCommand(TyperCommand):
    """Shows arguments as we spell them, without Python's names for their types."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(name for name, _ in self.help_rows(ctx, "argument"))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, kind in (("Arguments", "argument"), ("Options", "option")):
            if rows := self.help_rows(ctx, kind):
                with formatter.section(title):
                    formatter.write_dl(rows)

    def help_rows(self, ctx: Any, kind: str) -> list[tuple[str, str]]:
        found = ((p, p.get_help_record(ctx)) for p in self.get_params(ctx) if p.param_type_name == kind)
        return [(row[0] if kind == "option" else str(p.metavar or p.name), row[1]) for p, row in found if row]


class LazyCommands(MutableMapping[str, Any]):
    def __init__(self, entries: dict[str, str | Group]) -> None:
        self._entries: dict[str, Any] = dict(entries)

    def __getitem__(self, name: str) -> Any:
        if isinstance(entry := self._entries[name], str | Group):
            self._entries[name] = _build(name, entry)
        return self._entries[name]

    def __setitem__(self, name: str, command: Any) -> None:
        self._entries[name] = command

    def __delitem__(self, name: str) -> None:
        del self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def _build(name: str, entry: str | Group) -> Any:
    if isinstance(entry, Group):
        group = Commands(name=name, help=entry.help, no_args_is_help=True, rich_markup_mode=None)
        group.commands = LazyCommands(entry.commands)
        return group
    module, _, attribute = entry.partition(":")
    function = getattr(import_module(f"harness.cli.commands.{module}"), attribute)
    text, examples = split_help(function.__doc__)
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    # \b keeps the formatter from rewrapping the examples.
    app.command(name, cls=PlainHelpCommand, help=text, epilog=examples and f"\b\nExamples:\n{examples}")(
        function
    )
    command = typer.main.get_command(app)
    command.params.append(_hidden_debug_option())
    return command


def turn_on_debug(wanted: bool) -> None:
    if wanted:
        from harness.core import debug

        debug.turn_on()


def _hidden_debug_option() -> Any:
    """`--debug` also works after a command's name. Typer builds an option only from a function."""

    option = typer.Option("--debug", is_eager=True, expose_value=False, hidden=True, callback=turn_on_debug)

    def holder(debug: Annotated[bool, option] = False) -> None: ...

    app = typer.Typer(add_completion=False)
    app.command()(holder)
    return typer.main.get_command(app).params[0]


def split_help(docstring: str) -> tuple[str, str]:
    """A command's docstring is its help, then a line `Examples:` and indented command lines."""
    from inspect import cleandoc

    text, _, examples = cleandoc(docstring).partition("\nExamples:\n")
    return text.strip(), examples
