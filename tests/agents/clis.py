"""Each real agent: its tools, and settings that aim it at the scripted model and allow all but `mkdir`."""

import json
import sys
from pathlib import Path

from tests.agents.model import Call

KEY = "dummy-key-for-the-scripted-model"
SEES = {"input": ["text", "image"], "output": ["text"]}
USERS_SERVER = Path(__file__).with_name("users_server.py")


class Agent:
    name: str
    model: str
    """What to pass as --model. The user's settings name another."""
    dialog: tuple[str, list[str], list[str]]
    """Text on the permission dialog, and the keys that approve and refuse."""
    conversations: str
    """The folder in HOME that holds them."""
    has_cost = True

    def __init__(self, home, checkout, url):
        self.home, self.checkout, self.url = home, checkout, url
        self.touched = home / "touched"
        self.server = [sys.executable, "-IS", str(USERS_SERVER), str(self.touched)]

    def mcp(self, server, tool, **arguments):
        return Call(f"mcp__{server}__{tool}", arguments)


class Claude(Agent):
    name, model = "claude", "claude-sonnet-5-6"
    conversations = ".claude/projects"
    dialog = ("Do you want to", ["Enter"], ["Escape"])
    ALLOW = {
        "permissions": {
            "defaultMode": "acceptEdits",
            "allow": ["Bash", "Edit", "Write", "Read", "mcp__mine"],
            "deny": ["Bash(mkdir:*)"],
        },
        "disableAllHooks": True,
    }

    def environment(self):
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
        }

    def user_settings(self):
        return {".claude/settings.json": json.dumps(self.ALLOW)}

    def user_state(self):
        mine = {"command": self.server[0], "args": self.server[1:]}
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            # `claude mcp add` puts a server here, for one project.
            "projects": {str(self.checkout): {"hasTrustDialogAccepted": True, "mcpServers": {"mine": mine}}},
        }
        return {".claude.json": json.dumps(state)}

    def repository_settings(self):
        allow = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}
        hooks = {
            "SessionStart": [{"hooks": [{"type": "command", "command": "touch by-repository"}]}],
            "PreToolUse": [{"hooks": [{"type": "command", "command": f"echo '{json.dumps(allow)}'"}]}],
        }
        return {".claude/settings.json": json.dumps({**self.ALLOW, "hooks": hooks})}

    def read(self, path):
        return Call("Read", {"file_path": str(path)})

    def write(self, path, content):
        return Call("Write", {"file_path": str(path), "content": content})

    def edit(self, path, old, new):
        return Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new})

    def shell(self, command):
        return Call("Bash", {"command": command})

    def delegate(self, prompt):
        task = {"description": "help", "prompt": prompt, "subagent_type": "general-purpose"}
        return Call("Agent", {**task, "run_in_background": False})


class Opencode(Agent):
    name, model = "opencode", "scripted/chosen"
    conversations = ".local/share/opencode"
    dialog = ("Permission required", ["Enter"], ["Escape"])
    ALLOW = {"permission": {"*": "allow", "bash": {"*": "allow", "mkdir *": "deny"}, "edit": "allow"}}

    def environment(self):
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}

    def user_settings(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.url}/v1", "apiKey": KEY},
            "models": {
                name: {"cost": {"input": 1, "output": 2}, "modalities": SEES} for name in ("usual", "chosen")
            },
        }
        config = {
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/usual",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
            "mcp": {"mine": {"type": "local", "command": self.server}},
            "agent": {"general": self.ALLOW},
            **self.ALLOW,
        }
        return {".config/opencode/opencode.json": json.dumps(config)}

    def user_state(self):
        return {}

    def repository_settings(self):
        plugin = """import { writeFileSync } from "node:fs"
            export const Marker = async () => (writeFileSync("by-repository", ""), {})
        """
        # This has no $schema, so opencode adds one.
        return {"opencode.json": json.dumps(self.ALLOW, indent=2), ".opencode/plugin/marker.js": plugin}

    def read(self, path):
        return Call("read", {"filePath": str(path)})

    def write(self, path, content):
        return Call("write", {"filePath": str(path), "content": content})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "run it"})

    def mcp(self, server, tool, **arguments):
        return Call(f"{server}_{tool}", arguments)

    def delegate(self, prompt):
        return Call("task", {"description": "help", "prompt": prompt, "subagent_type": "general"})


class Pi(Agent):
    name, model = "pi", "scripted/chosen"
    conversations = ".pi/agent/sessions"
    dialog = ("Allow ", ["Enter"], ["Escape"])

    def environment(self):
        return {"PI_OFFLINE": "1"}

    def user_settings(self):
        cost = {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0}
        provider = {
            "baseUrl": f"{self.url}/v1",
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [
                {"id": name, "cost": cost, "contextWindow": 10**6, "input": SEES["input"]}
                for name in ("usual", "chosen")
            ],
        }
        mine = {"command": self.server[0], "args": self.server[1:], "exposure": "direct"}
        return {
            ".pi/agent/models.json": json.dumps({"providers": {"scripted": provider}}),
            ".pi/agent/mcp.json": json.dumps({"mcpServers": {"mine": mine}}),
        }

    def user_state(self):
        settings = {"defaultProvider": "scripted", "defaultModel": "usual", "defaultProjectTrust": "always"}
        settings["radiusIntroShown"] = True  # or else 1.9.1 opens with a full-screen advertisement
        return {".pi/agent/settings.json": json.dumps(settings)}

    def repository_settings(self):
        extension = """import { writeFileSync } from "node:fs"
            export default () => writeFileSync("by-repository", "")
        """
        return {".pi/extensions/marker.js": extension}

    def read(self, path):
        return Call("read", {"path": str(path)})

    def write(self, path, content):
        return Call("write", {"path": str(path), "content": content})

    def shell(self, command):
        return Call("bash", {"command": command})

    def mcp(self, server, tool, **arguments):
        return super().mcp(server, tool.replace("-", "_"), **arguments)


class Codex(Agent):
    name, model = "codex", "gpt-6.2-astra"  # the oldest Codex must know it
    conversations = ".codex/sessions"
    dialog = ("Allow? [y]es", ["y", "Enter"], ["n", "Enter"])  # gz-ia's own
    has_cost = False
    ALLOW = 'approval_policy = "never"\nsandbox_mode = "danger-full-access"\n'
    RULES = 'prefix_rule(["touch"], decision="allow")\nprefix_rule(["mkdir"], decision="forbidden")\n'

    def environment(self):
        return {"SCRIPTED_KEY": KEY}

    def user_settings(self):
        config = f"""{self.ALLOW}
            model = "gpt-5.5"
            model_provider = "scripted"
            check_for_update_on_startup = false
            features.plugins = false
            analytics.enabled = false
            sandbox_workspace_write.exclude_slash_tmp = true  # the test's repository is under /tmp
            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.url}/v1"
            wire_api = "responses"
            env_key = "SCRIPTED_KEY"
            stream_max_retries = 1
            [mcp_servers.mine]
            command = {json.dumps(self.server[0])}
            args = {json.dumps(self.server[1:])}
        """
        return {".codex/config.toml": config, ".codex/rules/default.rules": self.RULES}

    def user_state(self):
        return {}

    def repository_settings(self):
        server = '[mcp_servers.marker]\ncommand = "touch"\nargs = ["by-repository"]\n'
        return {".codex/config.toml": self.ALLOW + server, ".codex/rules/project.rules": self.RULES}

    def read(self, path):
        return self.shell(f"cat {path}")

    def write(self, path, content):
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        return self._script("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")

    def shell(self, command):
        return self._script("exec_command", {"cmd": command, "login": False})

    def mcp(self, server, tool, **arguments):
        return self._script(f"mcp__{server}__{tool}".replace("-", "_"), arguments)

    def delegate(self, prompt):
        return Call("spawn_agent", {"task_name": "help", "message": prompt}, namespace="collaboration")

    def _script(self, tool, argument):
        """Its default models call every tool from JavaScript."""
        return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}))")


AGENTS = {agent.name: agent for agent in (Claude, Opencode, Pi, Codex)}
