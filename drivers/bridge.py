"""The Python end of bridge.mjs, for agents that have JavaScript plugins in place of hooks."""

import json
from pathlib import Path
from typing import Any

from drivers.gate import GATE_FAILED, gate_command
from drivers.interface import Decision, Intent, Request
from drivers.native import Json, table, text
from drivers.translator import BaseTranslator

_BRIDGE = Path(__file__).with_suffix(".mjs")


def bridge_files(intent: Intent, plugin: Path, **settings: Any) -> dict[str, str]:
    """The plugin, the bridge that it imports, and this run's settings for both."""
    run = {
        "mode": intent.mode,
        "interactive": intent.interactive,
        "detached": intent.detached,
        "gate": gate_command(intent),
        "hook": intent.hook,
        "broken": GATE_FAILED,
        **settings,
    }
    sources = {path.name: path.read_text(encoding="utf-8") for path in (_BRIDGE, plugin)}
    return {"run.mjs": f"export default {json.dumps(run)}\n", **sources}


class PluginTranslator(BaseTranslator):
    """The plugin asks with `{"type": "tool", id, tool, input}`, and adds `dialog` if it can ask itself."""

    def read_gate(self, payload: Json) -> Request | None:
        id, tool, input = gated_call(payload)
        if not payload.get("again"):
            self.start_call(id, tool, input, at_gate=True)
        asks = self.verdict(tool, input) == "ask" and payload.get("dialog") is not True
        return Request(tool, input) if asks else None

    def reply(self, payload: Json, decision: Decision | None) -> str:
        if text(payload, "type") != "tool":
            return ""
        verdict, reason = self.rule(*gated_call(payload), decision)
        return json.dumps({"verdict": verdict, "reason": reason})


def gated_call(payload: Json) -> tuple[str, str, Json]:
    return text(payload, "id"), text(payload, "tool"), table(payload, "input")
