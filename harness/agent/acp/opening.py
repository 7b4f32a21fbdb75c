"""Bring an ACP agent to its first prompt: the handshake, the conversation, its mode and its model."""

import asyncio
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from drivers.acp.driver import BridgeInput
from drivers.native import Json, at, items, table, text
from harness import __version__
from harness.agent.acp.connection import AgentBroken, AgentRefused, Connection

_PROTOCOL = 1
_PATIENCE_VARIABLE, _PATIENCE = "GZ_IA_ACP_START_SECONDS", 45.0
_AUTH_REQUIRED = -32000
_ABOUT_LOGIN = re.compile(r"(?i)\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|not (logged|signed) in")
_ABOUT_UNKNOWN_ID = re.compile(r"(?i)not found|not exist|no such|(unknown|invalid|no) (session|conversation)")


class Opening:
    def __init__(self, given: BridgeInput, connection: Connection) -> None:
        self._given, self._connection = given, connection
        self._agent: Json = {}
        """What it said of itself."""
        self._originals = {path: path.read_bytes() for path in map(Path, given.rewrites) if path.is_file()}

    @property
    def resumes(self) -> str | None:
        """The method that continues a conversation, if the agent has one."""
        abilities = table(self._agent, "agentCapabilities")
        if at(abilities, "sessionCapabilities", "resume") is not None:
            return "session/resume"  # unlike a load, it replays nothing
        return "session/load" if abilities.get("loadSession") else None

    async def open(self) -> str:
        """Returns the agent's id for the conversation."""
        try:
            return await self._open()
        except AgentRefused as error:
            raise AgentBroken(f"{self._given.name} could not start: {self.explain(error)}") from error
        finally:
            for path, original in self._originals.items():
                with suppress(OSError):
                    if path.read_bytes() != original:
                        path.write_bytes(original)

    def explain(self, error: Exception) -> str:
        """The error, and how to log in if that is what it is about."""
        return f"{str(error).rstrip('.')}; {self._login()}" if _needs_login(error) else str(error)

    async def _open(self) -> str:
        given, client = self._given, {"name": "gz-ia", "version": __version__}
        self._agent = await self._ask(
            "initialize", protocolVersion=_PROTOCOL, clientCapabilities={}, clientInfo=client
        )
        if (version := self._agent.get("protocolVersion")) != _PROTOCOL:
            raise AgentBroken(f"{given.name} speaks version {version} of ACP, and gz-ia only {_PROTOCOL}")
        place = {"cwd": given.folder, "mcpServers": given.servers}
        session = await (self._resume(place) if given.conversation else self._ask("session/new", **place))
        if not (id := given.conversation or text(session, "sessionId")):
            raise AgentBroken(f"{given.name} began a conversation without an id")
        if given.session_mode:  # always, since a conversation may remember a looser one
            await self._ask("session/set_mode", sessionId=id, modeId=given.session_mode)
        if given.model:
            await self._choose_model(id, session, given.model)
        return id

    async def _resume(self, place: Json) -> Json:
        cause = "it cannot resume"
        try:
            if self.resumes:
                return await self._ask(self.resumes, sessionId=self._given.conversation, **place)
        except AgentRefused as error:  # agents share no code for an unknown id, and some use that for a login
            unknown = _ABOUT_UNKNOWN_ID.search(str(error)) and not _ABOUT_LOGIN.search(str(error))
            if _needs_login(error) and not unknown:
                raise
            cause = str(error)
        raise AgentBroken(f"conversation not found: {cause}")  # these words start a handover

    async def _choose_model(self, id: str, session: Json, model: str) -> None:
        offered = [text(entry, "modelId") for entry in items(session, "models", "availableModels")]
        if model in offered:
            await self._ask("session/set_model", sessionId=id, modelId=model)
            return
        for option in items(session, "configOptions"):
            groups = items(option, "options") if text(option, "category") == "model" else []
            for choice in (choice for group in groups for choice in items(group, "options") or [group]):
                offered.append(value := text(choice, "value"))
                if model in (value, text(choice, "name")):
                    setting = {"configId": text(option, "id"), "value": value}
                    await self._ask("session/set_config_option", sessionId=id, **setting)
                    return
        raise AgentBroken(
            f"{self._given.name} offers no model {model}; it offers {', '.join(offered) or 'no choice'}. "
            'If it has a flag for that, add to its table: model = ["--model", "{model}"]'
        )

    async def _ask(self, method: str, **params: Any) -> Json:
        seconds = _PATIENCE
        with suppress(KeyError, ValueError):
            seconds = float(os.environ[_PATIENCE_VARIABLE])
        seconds *= 4 if self._agent else 1  # it has shown that it speaks ACP, and may start MCP servers
        try:
            return await asyncio.wait_for(self._connection.request(method, **params), seconds)
        except TimeoutError:
            advice = f"check that the command speaks ACP, or raise {_PATIENCE_VARIABLE}"
            raise self._connection.broken(f"gave no answer to {method} in {seconds:g} s ({advice})") from None

    def _login(self) -> str:
        given, methods = self._given, items(self._agent, "authMethods")
        if given.login:
            return given.login
        for method in methods:
            command = table(method, "_meta", "terminal-auth")
            if program := os.path.basename(text(command, "command")):
                return f"log in with: {shlex.join([program, *map(str, items(command, 'args'))])}"
            if text(method, "type") == "terminal":
                return f"log in with: {shlex.join([*given.argv, *map(str, items(method, 'args'))])}"
        ways = "; ".join(text(method, "description") or text(method, "name") for method in methods)
        return f"log in by running {given.argv[0]} in a terminal" + (f" ({ways})" if ways else "")


def _needs_login(error: Exception) -> bool:
    return getattr(error, "code", None) == _AUTH_REQUIRED or bool(_ABOUT_LOGIN.search(str(error)))
