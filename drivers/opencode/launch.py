"""How opencode is started in each mode."""

import json
from pathlib import Path

from drivers.arguments import option, refuse_arguments, refuse_variables
from drivers.bridge import bridge_files
from drivers.gate import announcing_server
from drivers.interface import Driver, Insertion, Intent, Launch, Translator, Unsupported
from drivers.native import Json, items, parse, table
from drivers.opencode import strict
from drivers.opencode.translator import OpencodeTranslator
from drivers.prompts import opening_prompt, piped_prompt
from drivers.strict import Needs

_PLUGIN = Path(__file__).with_name("plugin.mjs")
_INSTRUCTIONS = "instructions.md"
_SCHEMA = '\n  "$schema": "https://opencode.ai/config.json",'
_CONFIG_FILES = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")


class Opencode(Driver):
    name = "opencode"
    program = "opencode"
    conversation_folders = (".local/share/opencode",)
    install_hint = "npm install -g opencode-ai"
    update_command = "opencode upgrade"
    oldest = "1.18.33"
    applies_rules = True
    switches_mode = True
    takes_instructions = True
    prices_each_reply = True
    modes = {
        "readonly": "an agent that is denied all but the read tools",
        "supervised": "a plugin and ask rules stop every edit and command",
        "autonomous": "--auto",
    }

    def check(self, intent: Intent) -> None:
        super().check(intent)
        refuse_variables(intent, "OPENCODE_PURE")
        refuse_arguments(
            intent,
            mode="--agent --auto --no-auto --yolo --dangerously-skip-permissions",
            place="-c --continue -s --session --dir --attach",
            events="--pure --format --prompt -i --interactive",
        )
        _inherited_config(intent)

    def needs(self, intent: Intent) -> Needs:
        return strict.needs(intent)

    def plan(self, intent: Intent) -> Launch:
        agent = f"gz-{intent.session}"  # configs merge, so it must be a name that no one else uses
        resume = _resuming_prompt(intent, agent)
        prompt, files = ([], {}) if resume else opening_prompt(intent)
        files |= bridge_files(intent, _PLUGIN, agent=agent, resume=resume, folder=str(intent.private_dir))
        files[_INSTRUCTIONS] = intent.instructions
        if intent.interactive:
            argv = ["opencode", str(intent.cwd), *(f"--prompt={text}" for text in prompt)]
        else:
            argv = ["opencode", "run", "--format=json", f"--dir={intent.cwd}"]
        # Headless, a question would be rejected and end the turn. There, the plugin does the asking.
        if intent.mode == "autonomous" or not intent.interactive:
            argv.append("--auto")
        argv += [
            f"--agent={agent}",
            *option("--model", intent.model),
            *option("--session", intent.conversation),
        ]
        env = {
            "PWD": str(intent.cwd),  # it trusts this over its real directory
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_CONFIG_CONTENT": json.dumps(_config(intent, agent)),
        }
        if intent.mode == "readonly":
            env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"  # the repository's plugins could write
        return Launch(
            argv=(*argv, *intent.args),
            env=env,
            stdin=piped_prompt(intent),
            files=files,
            handshake=True,
            insertions=() if intent.mode == "readonly" else _insertions(intent),
        )

    def translator(self, intent: Intent) -> Translator:
        return OpencodeTranslator(intent)


def _resuming_prompt(intent: Intent, agent: str) -> Json | None:
    """The terminal ignores --prompt when it opens an earlier conversation, so our plugin sends it."""
    if not (intent.interactive and intent.conversation and intent.prompt):
        return None
    provider, _, model = (intent.model or "").partition("/")
    chosen = {"model": {"providerID": provider, "modelID": model}} if model else {}
    parts = [{"type": "text", "text": intent.prompt}]
    return {"id": intent.conversation, "agent": agent, "parts": parts, **chosen}


def _config(intent: Intent, agent: str) -> Json:
    """opencode skips a broken plugin in silence, so the agent is readonly until our plugin says more."""
    rules = {"*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "gz_*": "allow"}
    agents = {
        agent: {"mode": "primary", "permission": rules},
        "build": {"disable": True},  # Tab would switch to these
        "plan": {"disable": True},
    }
    # A proposed GitHub write waits inside the tool for the human.
    server = {
        "type": "local",
        "command": announcing_server(intent),
        "enabled": True,
        "timeout": 24 * 3600 * 1000,
    }
    config = _inherited_config(intent)
    config |= {
        "default_agent": agent,
        "agent": table(config, "agent") | agents,
        "mcp": table(config, "mcp") | {"gz": server},
        "plugin": [*items(config, "plugin"), (intent.private_dir / _PLUGIN.name).as_uri()],
    }
    if intent.mode == "readonly":  # these went with the repository's config
        guides = [path for name in ("AGENTS.md", "CLAUDE.md") if (path := intent.worktree / name).is_file()]
        config["instructions"] = [*items(config, "instructions"), *map(str, guides[:1])]
    config["instructions"] = [*items(config, "instructions"), str(intent.private_dir / _INSTRUCTIONS)]
    return config


def _inherited_config(intent: Intent) -> Json:
    content = intent.env.get("OPENCODE_CONFIG_CONTENT", "")
    config = parse(content)
    if not config and "".join(content.split()) not in ("", "{}"):
        raise Unsupported(
            "OPENCODE_CONFIG_CONTENT is not a plain JSON object, so gz-ia cannot add its settings to it",
            "correct it, or move it to a file and name that in OPENCODE_CONFIG",
        )
    return config


def _insertions(intent: Intent) -> tuple[Insertion, ...]:
    worktree, start = intent.worktree, intent.cwd.relative_to(intent.worktree)
    names = (str(folder / name) for folder in (start, *start.parents) for name in _CONFIG_FILES)
    found = [name for name in names if (worktree / name).is_file() and not intent.leads_out(worktree / name)]
    return tuple(
        Insertion(name, _SCHEMA) for name in found if b'"$schema"' not in (worktree / name).read_bytes()
    )
