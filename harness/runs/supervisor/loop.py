"""Start the agent, attend to it while it lives, and judge how it ended."""

import asyncio
import os
import shlex
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from drivers import Driver, Translator
from harness.core.errors import HarnessError
from harness.isolation.run import Containment
from harness.runs import tmux
from harness.runs.io.terminal import Terminal
from harness.runs.spec import RunSpec
from harness.runs.supervisor.agent import Agent
from harness.runs.supervisor.approvals import Audience, Inbox, ask_in_place
from harness.runs.supervisor.background import Chores
from harness.runs.supervisor.ending import INTERRUPTED, Ending, Outcome
from harness.runs.supervisor.events import UNCONFIRMED, Tracker, summary
from harness.runs.supervisor.headless import Streams
from harness.runs.supervisor.launch import Plan, plan_run
from harness.runs.supervisor.recorder import Journal
from harness.runs.supervisor.send import Typist
from harness.runs.supervisor.sockets import for_agent, for_human, listening
from harness.runs.tool_host import Answer, ServeRun
from harness.sessions.paths import keeper_lock
from harness.sessions.records import editing
from harness.sessions.schema import Record
from harness.sessions.socket_folder import AGENT_SOCKET, CONTROL_SOCKET, TMUX_SOCKET

_TICK = 1.0
_SIGINT_EXIT = 130


class Watch:
    """It is also the `RunHost` that the tools see."""

    def __init__(
        self,
        spec: RunSpec,
        driver: Driver,
        worktree: Path,
        place: Path,
        journal: Journal,
        ending: Ending,
        audience: Audience,
        handover: Callable[[], str],
    ) -> None:
        self.repo, self.session, self.mode, self.bus = journal.repo, spec.session, spec.mode, journal.bus
        self._spec, self._driver, self._worktree, self._place = spec, driver, worktree, place
        self._journal, self._ending, self._audience = journal, ending, audience
        self._handover = handover
        self._inbox = Inbox(journal)
        self._typist: Typist | None = None
        self._over = False

    async def ask(self, tool: str, input: dict[str, Any], *, action: str | None = None) -> Answer:
        return await self._inbox.ask(tool, input, action=action)

    async def run(self, serve_run: ServeRun) -> Outcome:
        repo, record, spec, place = self.repo, self._journal.record, self._spec, self._place
        containment = await asyncio.to_thread(
            Containment,
            repo,
            record,
            mode=spec.mode,
            sandbox=spec.effective_sandbox,
            socket=place / AGENT_SOCKET,
        )
        chores = Chores(self._journal, containment)
        try:
            plan = self._plan(record, containment)
            async with AsyncExitStack() as stack:
                mcp = await stack.enter_async_context(serve_run(self))
                for name, serve in (
                    (AGENT_SOCKET, for_agent(lambda payload: self._tracker.hook(payload), mcp)),
                    (CONTROL_SOCKET, for_human({"stop": self._stop, "send": self._send})),
                ):
                    await stack.enter_async_context(listening(place / name, serve))
                stack.callback(self._inbox.shut)
                while not (outcome := await self._attend(plan, chores)):
                    plan = await self._plan_handover(containment)
        finally:
            await chores.finish()
        if chores.failure:
            reason = "; ".join(filter(None, [chores.failure, outcome.reason]))
            return Outcome("failed", reason, outcome.exit_code)
        return outcome

    def _plan(self, record: Record, containment: Containment) -> Plan:
        plan = plan_run(
            self.repo,
            record,
            self._spec,
            self._driver,
            containment,
            worktree=self._worktree,
            place=self._place,
        )
        self._tracker = Tracker(
            self._journal,
            self._inbox,
            plan.translator,
            handshake=plan.launch.handshake,
            abort=self._ending.abort,
        )
        return plan

    async def _plan_handover(self, containment: Containment) -> Plan:
        """The stored id stays until a new conversation has begun, in case this start fails too."""
        note = f"{self._spec.driver} has lost its conversation, so a new one begins with a handover"
        self._journal.note(note)
        self._journal.set_state(idle=False)
        if self._spec.interactive:
            self._audience.outlet.write(self._audience.screen, f"\r\nnote: {note}\r\n".encode())
        self._spec = replace(self._spec, prompt=await asyncio.to_thread(self._handover))
        record = self._journal.record.model_copy(update={"conversations": {}, "driver_memory": {}})
        return self._plan(record, containment)

    async def _attend(self, plan: Plan, chores: Chores) -> Outcome | None:
        """None if the agent has lost the conversation that it was to resume."""
        if self._ending.verdict:
            return Outcome(*self._ending.verdict)
        self._over = False
        agent, io = Agent(plan.command), self._connect(plan)
        self._announce(plan)
        try:
            await agent.start(io.stdio, keeper_lock(self.repo, self.session))
        finally:
            for descriptor in set(io.stdio):
                os.close(descriptor)
        self._ending.act_with(lambda at_once: self._end_agent(agent, at_once))
        pump, upkeep = self._spawn(io.pump()), self._spawn(self._keep_up(chores))
        terminal = io if isinstance(io, Terminal) else None
        helpers = [
            self._spawn(ask_in_place(self._audience, self._inbox, terminal)),
            self._spawn(self._tick(io)),
        ]
        self._audience.started()

        code = await agent.wait()
        self._over = True
        io.end()
        for helper in helpers:
            helper.cancel()
        await asyncio.gather(pump, *helpers, return_exceptions=True)
        self._tracker.poll()
        if not (lost := self._lost_conversation(code, io.last_words)):
            self._ending.agent_exited()
        self._tracker.turn_ended.set()
        await asyncio.gather(upkeep, return_exceptions=True)
        if self._driver.plain_output:
            self._journal.publish("tool.finished", id="command", tool="command", ok=code == 0, output="")
        if lost:
            return None
        await chores.check(self._tracker.writes)
        for text in self._typist.queue if self._typist else ():
            self._journal.note(f"the run ended before this message was delivered: {text}")
        if isinstance(io, Streams):
            return self._judge(code, io.last_complaint)
        outcome = self._judge(code, "")
        if outcome.state == "failed":
            await self._keep_screen()
        return outcome

    def _lost_conversation(self, code: int | None, last_words: str) -> bool:
        translator = self._tracker.translator
        if not translator.intent.conversation or self._tracker.has_acted or self._ending.verdict:
            return False
        outcome = self._judge(code, "")
        return outcome.state == "failed" and translator.lost_conversation(f"{last_words}\n{outcome.reason}")

    async def _keep_screen(self) -> None:
        """A detached agent's last words would vanish with its tmux server."""
        if (self._place / TMUX_SOCKET).exists():
            await self._audience.outlet.emptied()
            if text := (await asyncio.to_thread(tmux.screen, self._place) or "").strip():
                self._journal.note(f"the agent's last screen:\n{text}")

    def _connect(self, plan: Plan) -> Streams | Terminal:
        journal, audience, plain = self._journal, self._audience, self._driver.plain_output
        if not self._spec.interactive:
            return Streams(journal, self._tracker, audience.outlet, stdin=plan.launch.stdin, plain=plain)
        terminal = Terminal(audience.outlet, audience.screen, self._ending.hang_up)
        undelivered = self._typist.queue if self._typist else ()
        self._typist = Typist(journal, self._inbox, self._tracker, terminal, reports_turns=not plain)
        self._typist.queue.extend(undelivered)
        return terminal

    def _announce(self, plan: Plan) -> None:
        """Log what the driver will not report."""
        journal, spec, plain = self._journal, self._spec, self._driver.plain_output
        if spec.prompt and (plain or not spec.interactive):
            journal.publish("message", role="user", text=spec.prompt)
        if plain:  # we cannot see inside such a program, so it counts as one action
            if spec.mode != "readonly":
                journal.advance()
            command = shlex.join(plan.launch.argv)
            journal.publish("tool.started", id="command", tool="command", input={"command": command})
            journal.record.activity = summary(command)
        elif spec.interactive:
            journal.record.activity = "starting, or at a dialog of its own"
        if journal.record.args:
            with editing(self.repo, self.session) as stored:
                stored.args = []
        journal.save()

    async def _tick(self, io: Streams | Terminal) -> None:
        while True:
            await asyncio.sleep(_TICK / 2)
            if isinstance(io, Streams):
                io.tick()
            self._tracker.poll()
            self._journal.save()

    async def _keep_up(self, chores: Chores) -> None:
        """Never cancelled, because its threads could not be."""
        turn_ended = self._tracker.turn_ended
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(turn_ended.wait(), _TICK)
            if self._over:
                return
            after_turn = turn_ended.is_set()
            turn_ended.clear()
            await chores.check(self._tracker.writes)
            if after_turn and self._typist:  # a headless run is one turn, and gets its checkpoint at the end
                await chores.checkpoint("turn")
                self._tracker.poll()
                await self._typist.rest()

    def _judge(self, code: int | None, complaint: str) -> Outcome:
        if verdict := self._ending.verdict:
            return Outcome(*verdict, code)
        if code is None:
            return Outcome("lost", "the supervisor's keeper process was killed")
        translator = self._tracker.translator
        if reason := translator.failure(code):
            if code == _SIGINT_EXIT and self._spec.interactive:
                return Outcome("stopped", INTERRUPTED, code)
            vague = complaint and reason == Translator.failure(translator, code)
            return Outcome("failed", f"{reason}: {complaint}" if vague else reason, code)
        if not self._tracker.confirmed and not self._spec.interactive:
            return Outcome("failed", UNCONFIRMED, code)
        return Outcome("finished", None, code)

    def _end_agent(self, agent: Agent, at_once: bool) -> None:
        agent.stop(at_once=at_once)
        self._inbox.shut()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        """An agent must not run on with part of its supervision dead."""

        def check(task: "asyncio.Task[None]") -> None:
            if not task.cancelled() and (error := task.exception()):
                self._ending.crash(error)

        task = asyncio.create_task(work)
        task.add_done_callback(check)
        return task

    async def _stop(self) -> None:
        self._ending.stop("`gz-ia session stop` ended it")

    async def _send(self, text: str) -> str:
        if not (typist := self._typist):
            raise HarnessError("not_delivered", "the agent has not started yet", "repeat the command")
        try:
            return await typist.send(text)
        except HarnessError:
            if self._typist is typist:
                raise
        return await self._send(text)  # the agent was started again meanwhile
