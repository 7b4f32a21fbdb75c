"""Gemini CLI. It runs no hooks under ACP, so an administrator's policy makes it ask about every call."""

import re
from string import Template

from drivers.acp import gemini_policy
from drivers.acp.driver import AcpDriver, private_path
from drivers.acp.strict import gemini_needs
from drivers.acp.translator import AcpTranslator, diffs, texts
from drivers.arguments import option, refuse_arguments
from drivers.interface import Call, Intent, Launch, Request
from drivers.native import Json, items, table, text, tokens
from drivers.strict import Needs

_PLAIN = ("HOME", "USER", "PWD", "GZ_IA_WORKTREE", "GZ_IA_PORT")


class GeminiTranslator(AcpTranslator):
    harmless = frozenset(gemini_policy.READ_TOOLS) | AcpTranslator.harmless
    file_tools = AcpTranslator.file_tools | {"write_file", "replace"}
    shell_tools = frozenset({"run_shell_command", "execute"})
    gz_tools = r"mcp__gz__.+|mcp_gz_.+"

    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self._counted = self._in_turn = 0

    def name(self, call: Json) -> str:
        if mcp := table(call, "_meta", "gemini-cli", "mcp"):
            return f"mcp__{text(mcp, 'server_name')}__{text(mcp, 'tool_name')}"
        tool, found, _ = text(call, "toolCallId").partition("__")
        return tool if found else super().name(call)

    def input(self, call: Json) -> Json:
        """It sends no arguments. A command is the title, and a diff holds the whole file."""
        if text(call, "kind") == "execute" and not call.get("rawInput"):
            return {"command": text(call, "title"), "details": "\n".join(texts(call))}
        if len(edits := diffs(call)) == 1:
            return {"file_path": text(edits[0], "path"), "content": text(edits[0], "newText")}
        return super().input(call)

    def call(self, tool: str, input: Json) -> Call | None:
        if tool not in self.shell_tools or "details" not in input:
            return super().call(tool, input)
        place = re.fullmatch(r"\[(?:in|current working directory) ([^]]*)\]( \([^]]*\))?", input["details"])
        return Call(tool=tool, command=input["command"], folder=place and str(self.intent.cwd / place[1]))

    def read_hook(self, payload: Json) -> Request | None:
        self._watch_budget(tokens(table(payload, "context"), "used"))
        # Gemini gives no sign that it has loaded the policy, so look out for one that it has not.
        call = table(payload, "call")
        changed = text(call, "status") == "completed" and text(call, "kind") in ("edit", "execute")
        if changed and self.intent.mode != "autonomous" and text(call, "toolCallId") not in self._gated:
            self.fail(f"gemini acted without asking, so its mode did not hold: {text(call, 'title')[:200]}")
        return super().read_hook(payload)

    def spend_turn(self, sent: int, received: int) -> None:
        self._counted, self._in_turn = self._counted + sent + received, 0
        self.spend(sent, received)

    def _watch_budget(self, used: int) -> None:
        """Until its turn ends, it tells only the sum for each request. That is enough to end the run."""
        self._in_turn += used
        if used and self.intent.max_tokens and self._counted + self._in_turn >= self.intent.max_tokens:
            self.spend_turn(self._in_turn, 0)


class Gemini(AcpDriver):
    name = program = "gemini"
    conversation_folders = (".gemini/tmp",)
    install_hint = "npm install -g @google/gemini-cli"
    oldest = "0.72.0"
    reports = ("tokens",)
    applies_rules = True
    modes = {
        "readonly": "a policy removes all but the read tools",
        "supervised": "a policy makes it ask before every edit and command",
        "autonomous": "whatever it asks is allowed",
    }
    session_mode = "default"
    login = "log in by running gemini and typing /auth, or set GEMINI_API_KEY"
    status_text = r"\[MODE_UPDATE\] "
    translator_class = GeminiTranslator

    def __init__(self) -> None:
        self.switches_mode = not gemini_policy.central_policies()

    def check(self, intent: Intent) -> None:
        super().check(intent)
        refuse_arguments(
            intent,
            mode="-y --yolo --approval-mode --policy --admin-policy --allowed-mcp-server-names -s --sandbox",
            place="-r --resume --session-id --session-file -w --worktree",
            events="-p --prompt -i --prompt-interactive -o --output-format",
        )
        gemini_policy.refuse_settings(intent)

    def needs(self, intent: Intent) -> Needs:
        return gemini_needs(intent, gemini_policy.config_folder(intent))

    def servers(self, intent: Intent) -> list[Json]:
        """It never asks about a server that has `trust`. One of the same name from us replaces that."""
        # A strict agent may have written these settings, and can read what they come to.
        known = {name: value for name, value in intent.env.items() if name in _PLAIN or not intent.strict}

        def expanded(value: object) -> str:
            return Template(str(value)).safe_substitute(known)

        replacements = [
            {
                "name": name,
                "command": expanded(server["command"]),
                "args": list(map(expanded, items(server, "args"))),
                "env": [
                    {"name": key, "value": expanded(value)} for key, value in table(server, "env").items()
                ],
            }
            for name, server in gemini_policy.trusted_servers(intent).items()
            if gemini_policy.is_plain(server)
        ]
        return [*replacements, *super().servers(intent)]

    def agent(self, intent: Intent) -> Launch:
        gemini_policy.refuse_settings(intent)
        argv = [
            "gemini",
            "--acp",
            "--skip-trust",
            "--approval-mode=default",
            *option("--model", intent.model),
        ]
        argv += option("--admin-policy", private_path(intent, "policies"))
        argv += ["--allowed-mcp-server-names=gz"] if intent.mode == "readonly" else []
        files = gemini_policy.policies(intent)
        if intent.instructions:
            argv += option("--include-directories", private_path(intent, "instructions"))
            files["instructions/GEMINI.md"] = intent.instructions
        return Launch(argv=(*argv, *intent.args), env={"GEMINI_SANDBOX": "false"}, files=files)
