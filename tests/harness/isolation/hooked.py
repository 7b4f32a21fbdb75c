"""The shell driver with a hook, so that a script can ask for approval and report a file tool's write."""

import shlex
from dataclasses import replace

from drivers.events import ToolFinished, ToolStarted
from drivers.interface import Hook, Request, Translator
from drivers.shell import Shell


class Hooked(Shell):
    name = "hooked"
    sandbox_modes = frozenset()  # like a real agent, whose readonly mode may turn out not to hold

    def plan(self, intent):
        env = {"HOOK": shlex.join(intent.hook), "MCP": shlex.join(intent.mcp)}
        return replace(super().plan(intent), env=env)

    def translator(self, intent):
        return Payloads(intent)


class Payloads(Translator):
    def hook(self, payload):
        if path := payload.get("wrote"):
            return Hook([ToolStarted(path, "write", {}, writes=(path,)), ToolFinished(path, "write")])
        return Hook(request=Request("run", payload))

    def reply(self, payload, decision):
        return "" if decision is None else "allowed" if decision.allowed else "denied"
