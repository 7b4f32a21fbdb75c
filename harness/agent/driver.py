"""gz-ia's own agent, which needs no other CLI. It reports everything through the hook command."""

import json
import re
import sys
from dataclasses import asdict
from typing import Any, get_args

from drivers.events import Event
from drivers.interface import Call, Decision, Driver, Hook, Intent, Launch, Request, Translator, Unsupported
from drivers.strict import PLACEHOLDER, Needs, through_gateway

DEFAULT_MAX_TURNS = 100
LARGEST_HISTORY = 400_000  # characters of JSON; the session's record holds it, and every listing reads that

_INPUT_FILE = "input.json"
_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
_FORGOTTEN = "[this result is no longer kept]"


class Builtin(Driver):
    name = "builtin"
    applies_rules = True
    switches_mode = True
    takes_instructions = True
    prices_each_reply = True
    modes = {
        "readonly": "it has no tool that writes or runs a command",
        "supervised": "each edit and command waits for your approval",
        "autonomous": "nothing is asked; file tools stay in the worktree",
    }

    def check(self, intent: Intent) -> None:
        _max_turns(intent.args)

    def needs(self, intent: Intent) -> Needs:
        from harness.agent.keys import AGENT_KEY, endpoint

        target = endpoint(intent.model)
        settings = {"base_url": through_gateway(target.base_url), "options": dict(target.options)}
        return Needs(
            upstream=target.base_url,
            key=target.key,
            env={AGENT_KEY: PLACEHOLDER} if target.key else {},
            settings={
                ".config/gz-ia/config.toml": {
                    "agent": settings | ({"model": target.model} if target.model else {})
                }
            },
        )

    def plan(self, intent: Intent) -> Launch:
        given = {
            "mode": intent.mode,
            "interactive": intent.interactive,
            "prompt": intent.prompt,
            "instructions": intent.instructions,
            "model": intent.model,
            "max_turns": _max_turns(intent.args),
            "hook": intent.hook,
            "mcp": intent.mcp,
            "conversation": intent.conversation or intent.session,
            "history": _history(intent),
        }
        argv = (sys.executable, "-P", "-m", "harness.agent.main", str(intent.private_dir / _INPUT_FILE))
        return Launch(argv=argv, files={_INPUT_FILE: json.dumps(given)})

    def translator(self, intent: Intent) -> Translator:
        return _BuiltinTranslator(intent)


class _BuiltinTranslator(Translator):
    """The agent cannot write to our state from inside the sandbox, so its conversation is kept here."""

    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self.memory["history"] = _history(intent)
        self._failure: str | None = None

    def hook(self, payload: dict[str, Any]) -> Hook:
        self.memory["history"] = payload.get("history", self.memory["history"])
        if messages := payload.get("messages"):
            self.memory["history"] = _trimmed([*self.memory["history"], *messages])
        self._failure = payload.get("failure", self._failure)
        events = [_EVENTS[kind](**fields) for kind, fields in payload.get("events", ())]
        if "request" not in payload:
            return Hook(events)
        request = Request(**payload["request"])
        return Hook(events, None if self.intent.mode == "autonomous" else request, self._describe(request))

    def reply(self, payload: dict[str, Any], decision: Decision | None) -> str:
        if "request" not in payload:
            return ""
        return json.dumps(asdict(decision or Decision(self.intent.mode == "autonomous")))

    def failure(self, exit_code: int) -> str | None:
        return self._failure or super().failure(exit_code)

    def _describe(self, request: Request) -> Call | None:
        tool, folder = request.tool, str(self.intent.cwd)
        if tool == "run_command":
            return Call(tool=tool, command=request.input["command"], folder=folder)
        if tool in ("write_file", "edit_file"):
            return Call(tool=tool, edits=(request.input["path"],), folder=folder)
        return None


def _history(intent: Intent) -> list[dict[str, Any]]:
    return list(intent.memory.get("history", ())) if intent.conversation else []


def _max_turns(args: tuple[str, ...]) -> int:
    if not args:
        return DEFAULT_MAX_TURNS
    if match := re.fullmatch(r"--max-turns[ =]([1-9][0-9]{0,8})", " ".join(args)):
        return int(match[1])
    raise Unsupported(
        f"the built-in agent does not take {' '.join(args)!r}", "it takes only: -- --max-turns N"
    )


def _trimmed(history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Old results go first, since a tool can give them again. Then the oldest turns, but never the task."""
    excess = _size(history) - LARGEST_HISTORY
    for index, message in enumerate(history):
        if excess > 0 and message["role"] == "tool" and len(message["content"]) > len(_FORGOTTEN):
            history[index] = {**message, "content": _FORGOTTEN}
            excess -= _size(message) - _size(history[index])
    # Servers refuse a history that has a result without its call.
    while len(history) > 1 and (excess > 0 or history[1]["role"] == "tool"):
        excess -= _size(history.pop(1))
    return history


def _size(value: Any) -> int:
    return len(json.dumps(value))
