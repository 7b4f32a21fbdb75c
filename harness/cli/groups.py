"""A group of commands: verbs without `session`, help by purpose, and what a wrong verb probably meant."""

from typing import Any

from typer.core import TyperGroup

from harness.core.errors import InputError

# Written out, so that help need not load every command. One that is missing here is listed under Other.
_SECTIONS = {
    "Start": {
        "session new": "Make a worktree, and start an agent in it",
        "session resume": "Start a session's agent, or continue it",
        "session batch": "Queue a session for each task in a file",
        "session prepare": "Make the spare worktrees now, so that the next new is quick",
        "session trust": "Let the code of a session's pull request run",
    },
    "Watch and steer": {
        "session list": "List the sessions",
        "session show": "Show one session",
        "session attach": "Join a detached agent's screen",
        "session send": "Send the agent a message",
        "approval": "Answer what agents ask, from one inbox",
        "session mode": "Switch a live run between supervised and autonomous",
        "session stop": "Stop the agent, and keep its work",
        "session wait": "Wait until sessions need you or end",
        "session logs": "Print a session's events",
        "session metrics": "Show time, tokens and cost",
    },
    "Review": {
        "session read": "Read the task, the last message and what changed",
        "session diff": "Show all of the work, committed or not",
        "session transcript": "Read the conversation, with a line for each tool call",
        "note": "Write review notes, and send them to the agent",
        "session dismiss": "Hide the warnings that you have read",
        "session open": "Open the worktree in your editor",
        "session path": "Print the worktree's path",
        "session exec": "Run a command in the worktree",
        "session check": "Run the configured check on the merged result",
        "session compare": "Check several sessions, and show them best first",
        "session overlap": "See which sessions change the same files",
    },
    "Land": {
        "session get": "Land the work in your checkout",
        "session discard": "Take unwanted work out of the session",
        "session undo": "Take back the latest get",
        "session sync": "Merge the base branch into the session",
        "session resolve": "Sync, and have the agent resolve what conflicts",
        "session pr": "Push the work, and open a pull request; see how that stands",
    },
    "Go back and tidy up": {
        "session checkpoints": "List a session's earlier states",
        "session rewind": "Go back to one of them",
        "session rm": "Remove sessions, restorably",
        "session keep": "Keep one session of a group, and remove the others",
        "session restore": "Bring back a removed session",
        "session prune": "Remove the sessions whose work has landed",
    },
    "Set up": {
        "init": "Look at the project, and propose its set-up",
        "trust": "Read and accept what the project's settings run",
        "doctor": "Check this machine and repository",
        "driver": "See which agents gz-ia can run",
        "toolkit": "Instructions, skills and tools for every agent",
        "memory": "Keep or drop the notes that later runs get",
        "secret": "See the secrets that toolkits may use",
        "host": "List and check the other machines that sessions can run on",
    },
    "Tools": {
        "github": "Read issues and commits, and post comments",
        "agent": "Run or evaluate the built-in agent",
        "tool": "Call Orchy's tools from a shell",
        "mcp": "Serve those tools over MCP",
    },
}

# What other programs call our commands.
_OTHER_NAMES = {
    "new": "create start add run spawn",
    "resume": "continue restart",
    "list": "status ps sessions",
    "show": "info inspect",
    "send": "message tell prompt",
    "stop": "kill cancel abort",
    "logs": "log tail events",
    "metrics": "stats cost usage",
    "diff": "review changes",
    "open": "edit code",
    "path": "cd switch checkout",
    "exec": "shell sh",
    "check": "test verify",
    "get": "merge apply land accept pull commit",
    "undo": "revert",
    "sync": "rebase update",
    "pr": "push publish",
    "rewind": "reset rollback",
    "rm": "delete remove drop destroy",
    "prune": "clean cleanup gc",
    "init": "setup config configure",
    "approval allow": "allow approve",
    "approval deny": "deny reject",
    "approval list": "inbox",
    "--help": "help",
    "--version": "version",
}


class Commands(TyperGroup):
    def _verbs(self) -> Any:
        """The commands of `session`, if this is the group that holds it."""
        return self.commands["session"].commands if "session" in self.commands else {}  # type: ignore[attr-defined]

    def list_commands(self, ctx: Any) -> list[str]:
        names = list(dict.fromkeys([*self._verbs(), *self.commands]))
        return names + ["ls"] * ("list" in names)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        name = "list" if cmd_name == "ls" else cmd_name
        return self.commands.get(name) or self._verbs().get(name)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if not (ctx.resilient_parsing or args[0].startswith("-") or self.get_command(ctx, args[0])):
            raise self._no_such_command(ctx, args[0])
        return super().resolve_command(ctx, args)

    def _no_such_command(self, ctx: Any, typed: str) -> InputError:
        from difflib import get_close_matches

        word, names = typed.lower(), self.list_commands(ctx)
        known = [name for name, others in _OTHER_NAMES.items() if word in others.split()]
        local = (name.removeprefix(f"{self.name} ") for name in known)
        here = [name for name in local if name in names]
        elsewhere = [f"gz-ia {name}" for name in known if not ctx.parent or self.name == "session"]
        meant = here or elsewhere or get_close_matches(word, names, n=1)
        question = f" Did you mean {meant[0]!r}?" if meant else ""
        hints = [f"see: {ctx.command_path} {name} --help" for name in meant if name in names]
        return InputError(
            "usage", f"No such command {typed!r}.{question}", *hints, f"see: {ctx.command_path} --help"
        )

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        prefix = f"{self.name} " if ctx.parent else ""
        left = {f"session {name}": name for name in self._verbs() if name not in self.commands}
        left |= {prefix + name: name for name in self.commands if name != "session"}
        sections = {
            title: [(left.pop(key), summary) for key, summary in summaries.items() if key in left]
            for title, summaries in _SECTIONS.items()
        }
        rest = ((name, self.get_command(ctx, name)) for name in left.values())
        sections["Other" if any(sections.values()) else "Commands"] = [
            (name, command.get_short_help_str(limit=1000)) for name, command in rest if not command.hidden
        ]
        width = max(len(name) for rows in sections.values() for name, _ in rows)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    shown = (("list, ls" if name == "list" else name, text) for name, text in rows)
                    formatter.write_dl([(name.ljust(width), text) for name, text in shown])
