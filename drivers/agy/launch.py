"""How agy is started in each mode.

No one has confirmed that it loads hooks from a second folder, so the modes rest on `--settings` alone.
"""

import json

from drivers.agy.translator import AgyTranslator
from drivers.arguments import option, refuse_arguments
from drivers.gate import gate_command, hook_timeout, report_command
from drivers.interface import Driver, Intent, Launch, Translator, Unsupported
from drivers.native import Json
from drivers.prompts import opening_prompt

_ASK_FIRST = {"toolPermission": "request-review", "agentMode": ""}  # a key left out is the user's
_MODE_FLAGS = {
    # `--mode plan` still edits files.
    "readonly": ["--settings", json.dumps({"permissions": {"deny": ["write_file(*)", "command(*)"]}})],
    "supervised": ["--settings", json.dumps({**_ASK_FIRST, "permissions": {"allow": []}})],
    "autonomous": ["--dangerously-skip-permissions"],
}
_HEADLESS = [
    *("--input-format", "stream-json", "--output-format", "stream-json"),
    *("--print-timeout", "168h", "--disable-slash-commands"),  # the limit that counts is gz-ia's --timeout
]


class Agy(Driver):
    name = "agy"
    program = "agy"
    install_hint = "see https://github.com/google-antigravity/antigravity-cli"
    oldest = "1.5.4"
    verified = False
    reports = ("tokens",)
    modes = {
        "readonly": "deny rules for file writes and commands",
        "supervised": "its own review dialog; interactive only",
        "autonomous": "--dangerously-skip-permissions",
    }

    def check(self, intent: Intent) -> None:
        super().check(intent)
        if intent.mode == "supervised" and not intent.interactive:
            raise Unsupported(
                "agy cannot be supervised when headless, because it then writes files without asking",
                "run it on a terminal, or choose --mode readonly or --mode autonomous",
            )
        refuse_arguments(
            intent,
            mode="" if intent.mode == "autonomous" else "--settings --mode --dangerously-skip-permissions",
            place="-c --continue --conversation",
            events="-p --print --prompt -i --prompt-interactive --input-format --output-format",
        )

    def plan(self, intent: Intent) -> Launch:
        prompt, files = opening_prompt(intent)
        servers = {"mcpServers": {"gz": {"command": intent.mcp[0], "args": intent.mcp[1:]}}}
        files[".agents/mcp_config.json"] = json.dumps(servers)
        files[".agents/hooks.json"] = json.dumps({"gz-ia": _hooks(intent)})
        argv = [
            *("agy", "--add-dir", str(intent.worktree), "--add-dir", str(intent.private_dir)),
            *_MODE_FLAGS[intent.mode],
            *option("--model", intent.model),
            *option("--conversation", intent.conversation),
            *([f"-i={text}" for text in prompt] if intent.interactive else _HEADLESS),
            *intent.args,
        ]
        message = {"event": "user", "message": {"role": "user", "content": intent.prompt or ""}}
        stdin = None if intent.interactive else f"{json.dumps(message)}\n"
        return Launch(argv=tuple(argv), stdin=stdin, files=files)

    def translator(self, intent: Intent) -> Translator:
        return AgyTranslator(intent)


def _hooks(intent: Intent) -> Json:
    gate = {"type": "command", "command": gate_command(intent), "timeout": hook_timeout()}
    report = {"type": "command", "command": report_command(intent)}
    hooks: Json = {"PreToolUse": [{"matcher": "*", "hooks": [gate]}]}
    if intent.interactive:  # a headless run has its stream
        hooks["PostToolUse"] = [{"matcher": "*", "hooks": [report]}]
        hooks |= {event: [report] for event in ("SessionStart", "PreInvocation", "Stop")}
    return hooks
