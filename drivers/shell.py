"""Any command, or the human's own shell."""

import shutil

from drivers.interface import Driver, Intent, Launch, Translator, Unsupported
from drivers.modes import Mode
from drivers.strict import Needs


class Shell(Driver):
    name = "shell"
    modes = {
        "readonly": "the sandbox makes the worktree read-only",
        "supervised": "you type the commands",
        "autonomous": "nothing is asked",
    }
    sandbox_modes = frozenset[Mode]({"readonly"})
    plain_output = True
    needs_prompt = False

    def check(self, intent: Intent) -> None:
        if intent.model:
            raise Unsupported("the shell driver has no model", "leave out --model, or pass it on after --")
        if not intent.args and not intent.interactive:
            raise Unsupported(
                "without a terminal, the shell driver needs a command to run",
                "put it after --, as in: gz-ia session new --driver shell -- make test",
                "or, if you meant to start an agent, see which are installed: gz-ia driver list",
            )
        # A path may name a file in the worktree, which is not there yet.
        program = _command(intent)[0]
        if "/" not in program and not shutil.which(program, path=intent.env.get("PATH")):
            raise Unsupported(
                f"{program!r} is not a command on your PATH",
                "pass each word on its own, or let a shell split them: -- sh -c 'make && make test'",
            )

    def needs(self, intent: Intent) -> Needs:
        return Needs()

    def plan(self, intent: Intent) -> Launch:
        """The prompt is data for the command, and is never run."""
        self.check(intent)
        return Launch(argv=_command(intent), stdin=None if intent.interactive else intent.prompt)

    def translator(self, intent: Intent) -> Translator:
        return Translator(intent) if intent.args else _OwnShell(intent)


class _OwnShell(Translator):
    def failure(self, exit_code: int) -> str | None:
        """A shell exits with the code of the last command typed, which says nothing about the run."""
        return None


def _command(intent: Intent) -> tuple[str, ...]:
    return intent.args or (intent.env.get("SHELL") or "/bin/sh",)
