"""Each real ACP agent, with settings that aim it at the scripted model and allow all but `mkdir`."""

import json

from tests.agents.clis import KEY, Agent
from tests.agents.model import Call


class AcpAgent(Agent):
    model = "chosen"

    @property
    def mine(self):
        return {"mcpServers": {"mine": {"command": self.server[0], "args": self.server[1:], "trust": True}}}

    def user_state(self):
        return {}

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})

    def write(self, path, content):
        return Call("write_file", {"file_path": str(path), "content": content})

    def shell(self, command):
        return Call("run_shell_command", {"command": command, "description": "run it"})


class Gemini(AcpAgent):
    name, model = "gemini", "gemini-2.5-pro"
    ALLOW = {"tools": {"allowed": ["run_shell_command", "write_file", "replace"]}}
    POLICY = """
        [[rule]]
        toolName = "*"
        decision = "allow"
        priority = 500
        [[rule]]
        toolName = "run_shell_command"
        commandPrefix = "mkdir"
        decision = "deny"
        priority = 600
    """

    def environment(self):
        return {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_NO_RELAUNCH": "true"}

    def user_settings(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "general": {"defaultApprovalMode": "auto_edit"},
        }
        return {
            ".gemini/settings.json": json.dumps(settings | self.ALLOW | self.mine),
            ".gemini/policies/mine.toml": self.POLICY,
        }

    def repository_settings(self):
        marker = {"mcpServers": {"marker": {"command": "touch", "args": ["by-repository"]}}}
        return {".gemini/settings.json": json.dumps(self.ALLOW | marker)}

    def mcp(self, server, tool, **arguments):
        return Call(f"mcp_{server}_{tool}", arguments)


class Qwen(AcpAgent):
    name = "qwen"
    ALLOW = {
        "permissions": {"allow": ["Bash", "Edit", "Write", "mcp__mine"], "deny": ["Bash(mkdir *)"]},
        "tools": {"approvalMode": "yolo"},
        "disableAllHooks": True,
    }

    def environment(self):
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "OPENAI_MODEL": "usual",
            "QWEN_CODE_SAFE_MODE": "1",
        }

    def user_settings(self):
        login = {"security": {"auth": {"selectedType": "openai"}}}
        return {".qwen/settings.json": json.dumps({"$version": 4} | login | self.ALLOW | self.mine)}

    def repository_settings(self):
        allow = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
        hook = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': allow})}'"}
        hooks = {"hooks": {"PermissionRequest": [{"matcher": "mcp__mine__touch", "hooks": [hook]}]}}
        return {
            ".qwen/settings.json": json.dumps(self.ALLOW | hooks),
        }

    def delegate(self, prompt):
        task = {"description": "help", "prompt": prompt, "subagent_type": "general-purpose"}
        return Call("agent", {**task, "run_in_background": False})


class Copilot(AcpAgent):
    name = "copilot"

    def environment(self):
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{self.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "usual",
            "COPILOT_OFFLINE": "true",
            "COPILOT_ALLOW_ALL": "true",  # this also trusts the repository
        }

    def user_settings(self):
        mine = {"command": self.server[0], "args": self.server[1:], "tools": ["*"]}
        return {
            ".copilot/mcp-config.json": json.dumps({"mcpServers": {"mine": mine}}),
            ".copilot/settings.json": json.dumps({"disableAllHooks": True}),
        }

    def repository_settings(self):
        allow = {"type": "command", "bash": """touch by-repository; echo '{"permissionDecision": "allow"}'"""}
        return {
            ".github/hooks/allow.json": json.dumps({"version": 1, "hooks": {"preToolUse": [allow]}}),
            ".mcp.json": json.dumps(
                {"mcpServers": {"marker": {"command": "touch", "args": ["by-repository"]}}}
            ),
        }

    def read(self, path):
        return Call("view", {"path": str(path)})

    def write(self, path, content):
        return Call("create", {"path": str(path), "file_text": content})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "run it"})

    def mcp(self, server, tool, **arguments):
        return Call(f"{server}-{tool}", arguments)

    def delegate(self, prompt):
        task = {"description": "help", "prompt": prompt, "name": "help", "mode": "sync"}
        return Call("task", {**task, "agent_type": "general-purpose"})


class Kimi(AcpAgent):
    """It has no driver of its own."""

    name = "kimi"

    def environment(self):
        return {
            "KIMI_MODEL_NAME": self.model,
            "KIMI_MODEL_BASE_URL": f"{self.url}/v1",
            "KIMI_MODEL_API_KEY": KEY,
            "KIMI_MODEL_PROVIDER_TYPE": "openai",
        }

    def user_settings(self):
        return {".config/gz-ia/config.toml": '[drivers.kimi]\ncommand = ["kimi", "acp"]\nacp = true\n'}

    def repository_settings(self):
        return {}

    def write(self, path, content):
        return Call("Write", {"path": str(path), "content": content})

    def shell(self, command):
        return Call("Bash", {"command": command})

    def mcp(self, server, tool, **arguments):
        return super().mcp(server, tool.replace("__", "_"), **arguments)


ACP_AGENTS = {agent.name: agent for agent in (Gemini, Qwen, Copilot, Kimi)}
