"""One process of the agent: start it, handle its input and output, and work out how it ended."""

import asyncio
import os
import shlex
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any

from drivers import Translator
from harness.runs import tmux
from harness.runs.io.terminal import Terminal
from harness.runs.spec import RunSpec
from harness.runs.supervisor.agent import AgentProcess
from harness.runs.supervisor.approvals import Inbox
from harness.runs.supervisor.background import BackgroundWork
from harness.runs.supervisor.ending import INTERRUPTED, Ending, RunOutcome
from harness.runs.supervisor.events import UNCONFIRMED, EventHandler, summary
from harness.runs.supervisor.frontend import Frontend
from harness.runs.supervisor.headless import HeadlessStreams
from harness.runs.supervisor.launch import LaunchPlan
from harness.runs.supervisor.recorder import Recorder
from harness.runs.supervisor.send import MessageSender
from harness.runs.supervisor.terminal_approvals import ask_on_terminal
from harness.sessions.paths import keeper_lock
from harness.sessions.records import editing
from harness.sessions.socket_folder import TMUX_SOCKET

_TICK = 1.0
_SIGINT_EXIT = 130


class WatchedAgent:
    def __init__(
        self,
        plan: LaunchPlan,
        spec: RunSpec,
        recorder: Recorder,
        ending: Ending,
        frontend: Frontend,
        inbox: Inbox,
        background: BackgroundWork,
        *,
        plain: bool,
        on_acted: Callable[[], None],
        undelivered: Iterable[str],
    ) -> None:
        self._plan, self._spec, self._recorder, self._ending = plan, spec, recorder, ending
        self._frontend, self._inbox, self._background = frontend, inbox, background
        self._plain, self._on_acted, self._undelivered = plain, on_acted, undelivered
        self.events = EventHandler(
            recorder, inbox, plan.translator, handshake=plan.launch.handshake, abort=ending.abort
        )
        self.sender: MessageSender | None = None
        self._code: int | None = None
        self._exited = False
        self._error_line = self._output_tail = ""

    async def run(self) -> None:
        """Returns as soon as the agent has exited and its output is read. `settle` must follow."""
        agent, io = AgentProcess(self._plan.command), self._connect()
        self._log_start()
        try:
            await agent.start(io.stdio, keeper_lock(self._recorder.repo, self._spec.session))
        finally:
            for descriptor in set(io.stdio):
                os.close(descriptor)
        self._ending.on_end(lambda at_once: self._end_agent(agent, at_once))
        pump, self._background_task = self._spawn(io.pump()), self._spawn(self._work_in_background())
        terminal = io if isinstance(io, Terminal) else None
        helpers = [
            self._spawn(ask_on_terminal(self._frontend, self._inbox, terminal)),
            self._spawn(self._tick(io)),
        ]
        self._frontend.started()

        self._code = await agent.wait()
        self._exited = True
        io.end()
        for helper in helpers:
            helper.cancel()
        await asyncio.gather(pump, *helpers, return_exceptions=True)
        self.events.poll()
        self._output_tail = io.output_tail
        self._error_line = io.last_error_line if isinstance(io, HeadlessStreams) else ""
        if self.outcome().state == "finished" or self.events.has_acted:
            self._on_acted()

    async def settle(self) -> None:
        """Wait for the slow work, and bring in what the agent wrote last."""
        self.events.turn_ended.set()
        await asyncio.gather(self._background_task, return_exceptions=True)
        if self._plain:
            self._recorder.publish(
                "tool.finished", id="command", tool="command", ok=self._code == 0, output=""
            )
        await self._background.check(self.events.writes)

    async def log_what_is_left(self) -> None:
        """For the run's last process."""
        for text in self.sender.queue if self.sender else ():
            self._recorder.note(f"the run ended before this message was delivered: {text}")
        if self._spec.interactive and self.outcome().state == "failed":
            await self._log_last_screen()

    def lost_conversation(self) -> bool:
        translator, outcome = self.events.translator, self.outcome()
        if not translator.intent.conversation or self.events.has_acted or self._ending.cause:
            return False
        return outcome.state == "failed" and translator.lost_conversation(
            f"{self._output_tail}\n{outcome.reason}"
        )

    async def _log_last_screen(self) -> None:
        """Log a detached agent's last screen, which would vanish with its tmux server."""
        if (place := self._plan.command.place) and (place / TMUX_SOCKET).exists():
            await self._frontend.writer.drain()
            if text := (await asyncio.to_thread(tmux.screen, place) or "").strip():
                self._recorder.note(f"the agent's last screen:\n{text}")

    def _connect(self) -> HeadlessStreams | Terminal:
        recorder, frontend, plain = self._recorder, self._frontend, self._plain
        if not self._spec.interactive:
            return HeadlessStreams(
                recorder, self.events, frontend.writer, stdin=self._plan.launch.stdin, plain=plain
            )
        terminal = Terminal(frontend.writer, frontend.screen, self._ending.hang_up)
        self.sender = MessageSender(recorder, self._inbox, self.events, terminal, reports_turns=not plain)
        self.sender.queue.extend(self._undelivered)
        return terminal

    def _log_start(self) -> None:
        """Log what the driver will not report."""
        recorder, spec, plain = self._recorder, self._spec, self._plain
        if spec.prompt and (plain or not spec.interactive):
            recorder.publish("message", role="user", text=spec.prompt)
        if plain:  # we cannot see inside such a program, so it counts as one action
            if spec.mode != "readonly":
                recorder.enter_pending_stage()
            command = shlex.join(self._plan.launch.argv)
            recorder.publish("tool.started", id="command", tool="command", input={"command": command})
            recorder.record.activity = summary(command)
        elif spec.interactive:
            recorder.record.activity = "starting, or at a dialog of its own"
        if recorder.record.args:
            with editing(recorder.repo, spec.session) as stored:
                stored.args = []
        recorder.save()

    async def _tick(self, io: HeadlessStreams | Terminal) -> None:
        while True:
            await asyncio.sleep(_TICK / 2)
            if isinstance(io, HeadlessStreams):
                io.tick()
            self.events.poll()
            if self.events.has_acted:
                self._on_acted()
            self._recorder.save()

    async def _work_in_background(self) -> None:
        """Check writes and take checkpoints. Never cancelled, since the threads that it starts cannot be."""
        turn_ended = self.events.turn_ended
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(turn_ended.wait(), _TICK)
            if self._exited:
                return
            after_turn = turn_ended.is_set()
            turn_ended.clear()
            await self._background.check(self.events.writes)
            if after_turn and self.sender:  # a headless turn gets its checkpoint once the agent has exited
                await self._background.checkpoint("turn")
                self.events.poll()
                await self.sender.after_turn()

    def outcome(self) -> RunOutcome:
        code, error_line = self._code, self._error_line
        if cause := self._ending.cause:
            return RunOutcome(*cause, code)
        if code is None:
            return RunOutcome("lost", "the supervisor's keeper process was killed")
        translator = self.events.translator
        if reason := translator.failure(code):
            if code == _SIGINT_EXIT and self._spec.interactive:
                return RunOutcome("stopped", INTERRUPTED, code, interrupted=True)
            generic = error_line and reason == Translator.failure(translator, code)
            return RunOutcome("failed", f"{reason}: {error_line}" if generic else reason, code)
        if not self.events.confirmed and not self._spec.interactive:
            return RunOutcome("failed", UNCONFIRMED, code)
        return RunOutcome("finished", None, code)

    def _end_agent(self, agent: AgentProcess, at_once: bool) -> None:
        agent.stop(at_once=at_once)
        self._inbox.close_all()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        """Start a task whose failure ends the run, so that no agent runs half supervised."""

        def check(task: "asyncio.Task[None]") -> None:
            if not task.cancelled() and (error := task.exception()):
                self._ending.crash(error)

        task = asyncio.create_task(work)
        task.add_done_callback(check)
        return task
