"""How pi is started in each mode. It has no permissions of its own, so an extension adds them."""

from pathlib import Path

from drivers.arguments import refuse_arguments, values_of
from drivers.bridge import bridge_files
from drivers.interface import Driver, Intent, Launch, Translator
from drivers.pi import strict
from drivers.pi.translator import READ_TOOLS, PiTranslator
from drivers.prompts import PLAIN_PREFIX, opening_prompt, piped_prompt
from drivers.strict import Needs

_EXTENSION = Path(__file__).with_name("extension.mjs")


class Pi(Driver):
    name = "pi"
    program = "pi"
    conversation_folders = (".pi/agent/sessions",)
    install_hint = "npm install -g @earendil-works/pi-coding-agent (on Node 22.19 or newer)"
    update_command = "pi update self"
    oldest = "1.9.1"
    applies_rules = True
    switches_mode = True
    takes_instructions = True
    prices_each_reply = True
    modes = {
        "readonly": "only the read tools exist",
        "supervised": "an extension stops every edit and command",
        "autonomous": "pi never asks",
    }

    def check(self, intent: Intent) -> None:
        super().check(intent)
        refuse_arguments(
            intent,
            mode="-t --tools -a --approve -e --extension" if intent.mode == "readonly" else "",
            place="-c --continue -r --resume --session --session-id --fork",
            events="--mode -p --print",
        )

    def needs(self, intent: Intent) -> Needs:
        return strict.needs(intent)

    def plan(self, intent: Intent) -> Launch:
        prompt, files = opening_prompt(intent)
        argv = ["pi", "--extension", str(intent.private_dir / _EXTENSION.name)]
        argv += [] if intent.interactive else ["--mode", "json"]
        argv += ["--model", intent.model] if intent.model else []
        argv += ["--session-id", intent.conversation] if intent.conversation else []
        if intent.mode == "readonly":  # the repository's own extensions could write, hence --no-approve
            argv += ["--tools", ",".join([*READ_TOOLS, "mcp__gz__*"]), "--no-approve"]
        settings = {"mcp": intent.mcp, "resumed": bool(intent.conversation), "tools": _tool_choices(intent)}
        return Launch(
            argv=(*argv, *intent.args, *(["--", *prompt] if prompt else [])),
            stdin=piped_prompt(intent, before_slash=PLAIN_PREFIX),
            files=files | bridge_files(intent, _EXTENSION, instructions=intent.instructions, **settings),
            handshake=True,
        )

    def translator(self, intent: Intent) -> Translator:
        return PiTranslator(intent)


def _tool_choices(intent: Intent) -> list[str] | None:
    """The human's entries for --tools, or None if this run is not to have pi's usual tools."""
    if intent.mode == "readonly" or {"-nbt", "--no-builtin-tools"} & set(intent.args):
        return None
    return [entry.strip() for value in values_of(intent.args, "-t", "--tools") for entry in value.split(",")]
