"""A driver from outside the project, for an agent that does whatever its Python script says."""

import json
import sys
from pathlib import Path

from drivers import Call, Driver, Hook, Insertion, Launch, Request, Translator, events


def event_from(fields):
    return getattr(events, fields.pop("event"))(**fields)


class ScriptedTranslator(Translator):
    cause = None

    def line(self, line):
        fields = json.loads(line)
        self.cause = fields.get("failure", self.cause)
        self.memory.update(fields.get("remember", {}))
        return [event_from(fields)] if "event" in fields else []

    def hook(self, payload):
        if "event" in payload:
            return Hook([event_from(dict(payload))])
        return Hook(request=Request(payload["tool"], payload["input"]))

    def reply(self, payload, decision):
        return json.dumps(vars(decision)) if decision else ""

    def failure(self, exit_code):
        return self.cause or super().failure(exit_code)


class Scripted(Driver):
    modes = {"readonly": "by script", "supervised": "by script", "autonomous": "by script"}
    handshake = False

    def plan(self, intent):
        told = {
            name: getattr(intent, name) for name in ("hook", "mcp", "mode", "model", "conversation", "memory")
        }
        agent = str(Path(__file__).with_name("agent.py"))
        return Launch(
            argv=(sys.executable, "-I", "-S", agent, str(intent.private_dir / "told.json"), *intent.args),
            stdin=intent.prompt,
            files={"told.json": json.dumps(told)},
            handshake=self.handshake,
            insertions=(Insertion("README.md", "inserted\n"),),
        )

    def translator(self, intent):
        return ScriptedTranslator(intent)


class RuledTranslator(ScriptedTranslator):
    def hook(self, payload):
        hook = super().hook(payload)
        if not hook.request:
            return hook
        call = Call(tool=hook.request.tool, folder=str(self.intent.worktree), **hook.request.input)
        return Hook(request=None if self.intent.mode == "autonomous" else hook.request, call=call)

    def reply(self, payload, decision):
        return super().reply(payload, decision) or "null"


class Ruled(Scripted):
    """The others are written as for a release that had no approval rules."""

    applies_rules = switches_mode = True

    def translator(self, intent):
        return RuledTranslator(intent)


class Wary(Scripted):
    modes = {"supervised": "by script"}
    handshake = True


class Absent(Scripted):
    program = "no-such-agent"
    install_hint = "npm install no-such-agent"


class Buggy(Scripted):
    def plan(self, intent):
        raise KeyError("oops")
