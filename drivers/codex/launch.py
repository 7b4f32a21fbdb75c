"""How Codex is started in each mode."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from drivers.arguments import option, refusal, refuse_arguments, values_of
from drivers.codex import strict
from drivers.codex.sandbox import (
    NETWORK_ON,
    NO_SANDBOX,
    chosen_sandbox,
    complaint,
    require_working_sandbox,
    sandbox_for,
)
from drivers.codex.translator import CodexTranslator
from drivers.codex.trust import hook_trust
from drivers.gate import announcing_server
from drivers.hooks import hook_settings
from drivers.interface import Driver, Intent, Launch, Translator, Unsupported
from drivers.prompts import opening_prompt
from drivers.strict import Needs

_OUR_KEYS = re.compile(r"\s*[\"']?(hooks|approval|projects|mcp_servers\W+gz\b|mcp_servers\W*=|features\s*=)")
_OUR_FEATURES = re.compile(r"\s*(features\.)?(\w*hooks|unified_exec_tty)\b")
_SANDBOX_KEYS = re.compile(r"\s*[\"']?(sandbox|permission|default_permissions)")


class Codex(Driver):
    name = "codex"
    program = "codex"
    conversation_folders = (".codex/sessions",)
    install_hint = "npm install -g @openai/codex"
    update_command = "codex update"
    oldest = "0.172.0"
    applies_rules = True
    switches_mode = True
    takes_instructions = True
    reports = ("tokens",)
    modes = {
        "readonly": "its read-only sandbox, and a hook that denies the other tools",
        "supervised": "a hook stops every edit and command",
        "autonomous": "a hook answers every permission question",
    }

    def check(self, intent: Intent) -> None:
        super().check(intent)
        readonly = intent.mode == "readonly"
        refuse_arguments(
            intent,
            mode="-a --ask-for-approval --approve-for-me --dangerously-bypass-approvals-and-sandbox --yolo "
            + ("-s --sandbox --add-dir --trust --dangerously-bypass-hook-trust" if readonly else ""),
            place="-C --cd --worktree --cloud --env --remote --last resume fork",
            events="--json exec",
        )
        for value in values_of(intent.args, "-c", "--config", "--enable", "--disable"):
            if (
                _OUR_KEYS.match(value)
                or _OUR_FEATURES.match(value)
                or (readonly and _SANDBOX_KEYS.match(value))
            ):
                raise refusal(intent, value)
        if readonly and intent.interactive and not intent.sandboxed and (rules := _saved_rules(intent)):
            raise Unsupported(
                f"interactive Codex cannot be readonly here: what {rules} allows runs outside its sandbox",
                "add --headless, which ignores those rules",
                "or use gz-ia's own sandbox, on Linux with bubblewrap: --sandbox repo",
            )
        require_working_sandbox(intent)

    def check_machine(self, env: Mapping[str, str]) -> None:
        if cause := complaint(env, "workspace-write"):
            raise Unsupported(
                f"its own sandbox does not start ({cause})",
                "allow user namespaces, as `gz-ia doctor` says for the sandbox",
                f"or go without it, by ending `session new` with: -- --sandbox {NO_SANDBOX}",
            )

    def needs(self, intent: Intent) -> Needs:
        return strict.needs(intent)

    def plan(self, intent: Intent) -> Launch:
        hooks = hook_settings(intent, ["PostToolUse", "Interrupt"])
        # These two are answered with our text: `developer_instructions` would replace the user's.
        uncut = {**hooks["SessionStart"][0]["hooks"][0], "additionalContextLimit": 0}
        hooks |= {event: [{"hooks": [uncut]}] for event in ("SessionStart", "SubagentStart")}
        options = [
            "--enable=hooks",
            "--disable=unified_exec_tty",  # text typed into an approved shell would pass no hook
            *(_config(f"hooks.{event}", groups) for event, groups in hooks.items()),
        ]
        options.append(_config("hooks.state", hook_trust(intent, options, expected=len(hooks))))
        command, *args = announcing_server(intent)
        server = {"command": command, "args": args, "required": True}
        # A proposed GitHub write waits inside the tool for the human.
        server |= {"default_tools_approval_mode": "approve", "tool_timeout_sec": 24 * 3600}
        options += [
            _config("mcp_servers.gz", server),
            *_permissions(intent),
            *option("--model", intent.model),
        ]
        options += [*_project(intent), *intent.args]

        resume = [intent.conversation] if intent.conversation else []
        prompt, files = opening_prompt(intent)
        if intent.interactive:
            # Without --no-daemon, the work would be done by a shared server that outlives the run.
            argv = ["codex", *(["resume"] if resume else []), "--no-daemon", *options, "--", *resume, *prompt]
            return Launch(argv=tuple(argv), files=files, handshake=True)
        argv = ["codex", "exec", *options, "--json", *(["resume", *resume] if resume else []), "-"]
        return Launch(argv=tuple(argv), stdin=intent.prompt or "", handshake=True)

    def translator(self, intent: Intent) -> Translator:
        return CodexTranslator(intent)


def _permissions(intent: Intent) -> list[str]:
    if intent.mode == "readonly":
        rules = [] if intent.interactive else ["--ignore-rules"]
        return ["--sandbox=read-only", _config("approval_policy", "never"), *rules]
    # Our hook answers what `on-request` asks. Headless, that policy would start with a false warning.
    policy = "on-request" if intent.interactive else "never"
    options = [_config("approval_policy", policy), _config("approvals_reviewer", "user")]
    sandbox = sandbox_for(intent)
    if sandbox == "workspace-write":
        above = [] if intent.cwd == intent.worktree else [intent.worktree]
        options += [NETWORK_ON, *(f"--add-dir={folder}" for folder in (*above, *intent.git_dirs))]
    return options if chosen_sandbox(intent) else [*options, f"--sandbox={sandbox}"]


def _project(intent: Intent) -> list[str]:
    """Left undecided, Codex would stop at a dialog, or save its trust in the user's own settings."""
    folders = (path for path in (intent.cwd, *intent.cwd.parents) if path.is_relative_to(intent.worktree))
    trusted = intent.mode != "readonly" or not any((folder / ".codex").exists() for folder in folders)
    options = [
        _config("projects", {str(intent.worktree): {"trust_level": "trusted" if trusted else "untrusted"}})
    ]
    if not trusted:  # which also keeps Codex from loading this file
        options.append(_config("developer_instructions", "Before you begin, read AGENTS.md if there is one."))
    return options


def _saved_rules(intent: Intent) -> Path | None:
    home = Path(intent.env.get("CODEX_HOME") or Path(intent.env.get("HOME", ""), ".codex"))
    return next(
        (path for folder in (home, Path("/etc/codex")) for path in folder.glob("rules/*.rules")), None
    )


def _config(key: str, value: object) -> str:
    return f"--config={key}={_toml(value)}"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)  # TOML has no surrogate pairs
