"""Start the agent, handle its input and output until it exits, and work out how the run ended."""

import asyncio
import os
import shlex
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from drivers import Call, Driver, Translator
from harness.core.errors import HarnessError
from harness.core.model import Mode
from harness.isolation.run import Isolation
from harness.project.config import Config
from harness.runs import tmux
from harness.runs.approval_rules import ApprovalRules
from harness.runs.io.terminal import Terminal
from harness.runs.mode import require_switchable
from harness.runs.spec import RunSpec
from harness.runs.supervisor.agent import AgentProcess
from harness.runs.supervisor.approvals import Inbox
from harness.runs.supervisor.background import BackgroundWork
from harness.runs.supervisor.ending import INTERRUPTED, Ending, RunOutcome
from harness.runs.supervisor.events import UNCONFIRMED, EventHandler, summary
from harness.runs.supervisor.frontend import Frontend
from harness.runs.supervisor.headless import HeadlessStreams
from harness.runs.supervisor.launch import LaunchPlan, plan_run
from harness.runs.supervisor.queue import MessageQueue
from harness.runs.supervisor.recorder import Recorder
from harness.runs.supervisor.send import MessageSender
from harness.runs.supervisor.sockets import agent_server, control_server, listening
from harness.runs.supervisor.terminal_approvals import ask_on_terminal
from harness.runs.tool_host import Answer, ServeRun
from harness.sessions.paths import keeper_lock
from harness.sessions.records import editing
from harness.sessions.schema import Record
from harness.sessions.socket_folder import AGENT_SOCKET, CONTROL_SOCKET, TMUX_SOCKET

_TICK = 1.0
_SIGINT_EXIT = 130


class RunLoop:
    """Runs the agent, and again for queued messages or a lost conversation. It is the tools' `RunHost`."""

    def __init__(
        self,
        spec: RunSpec,
        config: Config,
        driver: Driver,
        worktree: Path,
        socket_folder: Path,
        recorder: Recorder,
        ending: Ending,
        frontend: Frontend,
        handover_prompt: Callable[[str | None], str],
    ) -> None:
        self.repo, self.session, self.mode, self.bus = recorder.repo, spec.session, spec.mode, recorder.bus
        self._spec, self._driver, self._worktree, self._socket_folder = spec, driver, worktree, socket_folder
        self._recorder, self._ending, self._frontend = recorder, ending, frontend
        self._handover_prompt = handover_prompt
        self._rules = ApprovalRules(self.repo, config, recorder.record)
        self._inbox = Inbox(recorder, self._rules)
        self._sender: MessageSender | None = None
        self._queue = MessageQueue(recorder, spec.prompt)
        self._agent_exited = self._conversation_lost = self._last_turn_over = False

    def denies(self, call: Call) -> bool:
        return self._rules.decide(call).decision == "deny"

    async def ask(
        self, tool: str, input: dict[str, Any], *, action: str | None = None, call: Call | None = None
    ) -> Answer:
        return await self._inbox.ask(tool, input, action=action, call=call, human_only=call is None)

    async def run(self, serve_run: ServeRun) -> RunOutcome:
        repo, record, spec, socket_folder = self.repo, self._recorder.record, self._spec, self._socket_folder
        isolation = await asyncio.to_thread(
            Isolation,
            repo,
            record,
            mode=spec.mode,
            sandbox=spec.effective_sandbox,
            socket=socket_folder / AGENT_SOCKET,
        )
        background = BackgroundWork(self._recorder, isolation)
        try:
            self._rules.prepare()
            plan = self._plan(record, isolation)
            async with AsyncExitStack() as stack:
                mcp = await stack.enter_async_context(serve_run(self))
                commands = control_server(
                    {
                        "stop": self._stop,
                        "send": self._send,
                        "mode": self._switch_mode,
                        "queue": self._enqueue,
                    }
                )
                for name, serve in (
                    (AGENT_SOCKET, agent_server(lambda payload: self._events.hook(payload), mcp)),
                    (CONTROL_SOCKET, commands),
                ):
                    await stack.enter_async_context(listening(socket_folder / name, serve))
                stack.callback(self._inbox.close_all)
                while not (outcome := await self._run_agent(plan, background)):
                    plan_again = self._plan_handover if self._conversation_lost else self._plan_next_turn
                    plan = await plan_again(isolation)
        finally:
            await background.finish()
        if background.failure:
            reason = "; ".join(filter(None, [background.failure, outcome.reason]))
            return RunOutcome("failed", reason, outcome.exit_code)
        return outcome

    def _plan(self, record: Record, isolation: Isolation) -> LaunchPlan:
        plan = plan_run(
            self.repo,
            record,
            replace(self._spec, mode=self.mode),
            self._driver,
            isolation,
            worktree=self._worktree,
            socket_folder=self._socket_folder,
        )
        self._events = EventHandler(
            self._recorder,
            self._inbox,
            plan.translator,
            handshake=plan.launch.handshake,
            abort=self._ending.abort,
        )
        return plan

    async def _plan_handover(self, isolation: Isolation) -> LaunchPlan:
        """Start again with a handover. The record keeps the old conversation until a new one begins."""
        note = f"{self._spec.driver} has lost its conversation, so a new one begins with a handover"
        self._recorder.note(note)
        self._recorder.set_state(idle=False)
        if self._spec.interactive:
            self._frontend.writer.write(self._frontend.screen, f"\r\nnote: {note}\r\n".encode())
        self._spec = replace(
            self._spec, prompt=await asyncio.to_thread(self._handover_prompt, self._spec.prompt)
        )
        record = self._recorder.record.model_copy(update={"conversations": {}, "driver_memory": {}})
        return self._plan(record, isolation)

    async def _plan_next_turn(self, isolation: Isolation) -> LaunchPlan:
        record, prompt = self._recorder.record, self._queue.take_prompt()
        if self._spec.driver not in record.conversations and not self._driver.plain_output:
            prompt = await asyncio.to_thread(self._handover_prompt, prompt)
        self._spec = replace(self._spec, prompt=prompt)
        return self._plan(record, isolation)

    async def _run_agent(self, plan: LaunchPlan, background: BackgroundWork) -> RunOutcome | None:
        """None if the agent is to start again: it has lost its conversation, or a message waits."""
        if self._ending.cause:
            return RunOutcome(*self._ending.cause)
        self._agent_exited = False
        agent, io = AgentProcess(plan.command), self._connect(plan)
        self._log_start(plan)
        try:
            await agent.start(io.stdio, keeper_lock(self.repo, self.session))
        finally:
            for descriptor in set(io.stdio):
                os.close(descriptor)
        self._ending.on_end(lambda at_once: self._end_agent(agent, at_once))
        pump, background_task = self._spawn(io.pump()), self._spawn(self._work_in_background(background))
        terminal = io if isinstance(io, Terminal) else None
        helpers = [
            self._spawn(ask_on_terminal(self._frontend, self._inbox, terminal)),
            self._spawn(self._tick(io)),
        ]
        self._frontend.started()

        code = await agent.wait()
        self._agent_exited = True
        io.end()
        for helper in helpers:
            helper.cancel()
        await asyncio.gather(pump, *helpers, return_exceptions=True)
        self._events.poll()
        lost = self._conversation_lost = self._lost_conversation(code, io.output_tail)
        ended_well = self._outcome(code, "").state == "finished"
        if ended_well or self._events.has_acted:
            self._queue.prompt_arrived()
        # No `await` may come between looking at the queue and closing it.
        if not lost and not (ended_well and self._queue.waiting and not background.failure):
            self._last_turn_over = True
            self._ending.agent_exited()
        self._events.turn_ended.set()
        await asyncio.gather(background_task, return_exceptions=True)
        if self._driver.plain_output:
            self._recorder.publish("tool.finished", id="command", tool="command", ok=code == 0, output="")
        if lost:
            return None
        await background.check(self._events.writes)
        if not self._last_turn_over:
            self._recorder.save()
            await background.checkpoint("turn")
            return None
        for text in self._sender.queue if self._sender else ():
            self._recorder.note(f"the run ended before this message was delivered: {text}")
        if isinstance(io, HeadlessStreams):
            return self._outcome(code, io.last_error_line)
        outcome = self._outcome(code, "")
        if outcome.state == "failed":
            await self._log_last_screen()
        return outcome

    def _lost_conversation(self, code: int | None, output_tail: str) -> bool:
        translator = self._events.translator
        if not translator.intent.conversation or self._events.has_acted or self._ending.cause:
            return False
        outcome = self._outcome(code, "")
        return outcome.state == "failed" and translator.lost_conversation(f"{output_tail}\n{outcome.reason}")

    async def _log_last_screen(self) -> None:
        """Log a detached agent's last screen, which would vanish with its tmux server."""
        if (self._socket_folder / TMUX_SOCKET).exists():
            await self._frontend.writer.drain()
            if text := (await asyncio.to_thread(tmux.screen, self._socket_folder) or "").strip():
                self._recorder.note(f"the agent's last screen:\n{text}")

    def _connect(self, plan: LaunchPlan) -> HeadlessStreams | Terminal:
        recorder, frontend, plain = self._recorder, self._frontend, self._driver.plain_output
        if not self._spec.interactive:
            return HeadlessStreams(
                recorder, self._events, frontend.writer, stdin=plan.launch.stdin, plain=plain
            )
        terminal = Terminal(frontend.writer, frontend.screen, self._ending.hang_up)
        undelivered = self._sender.queue if self._sender else ()
        self._sender = MessageSender(recorder, self._inbox, self._events, terminal, reports_turns=not plain)
        self._sender.queue.extend(undelivered)
        return terminal

    def _log_start(self, plan: LaunchPlan) -> None:
        """Log what the driver will not report."""
        recorder, spec, plain = self._recorder, self._spec, self._driver.plain_output
        if spec.prompt and (plain or not spec.interactive):
            recorder.publish("message", role="user", text=spec.prompt)
        if plain:  # we cannot see inside such a program, so it counts as one action
            if spec.mode != "readonly":
                recorder.enter_pending_stage()
            command = shlex.join(plan.launch.argv)
            recorder.publish("tool.started", id="command", tool="command", input={"command": command})
            recorder.record.activity = summary(command)
        elif spec.interactive:
            recorder.record.activity = "starting, or at a dialog of its own"
        if recorder.record.args:
            with editing(self.repo, self.session) as stored:
                stored.args = []
        recorder.save()

    async def _tick(self, io: HeadlessStreams | Terminal) -> None:
        while True:
            await asyncio.sleep(_TICK / 2)
            if isinstance(io, HeadlessStreams):
                io.tick()
            self._events.poll()
            if self._events.has_acted:
                self._queue.prompt_arrived()
            self._recorder.save()

    async def _work_in_background(self, background: BackgroundWork) -> None:
        """Check writes and take checkpoints. Never cancelled, since the threads that it starts cannot be."""
        turn_ended = self._events.turn_ended
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(turn_ended.wait(), _TICK)
            if self._agent_exited:
                return
            after_turn = turn_ended.is_set()
            turn_ended.clear()
            await background.check(self._events.writes)
            if after_turn and self._sender:  # a headless turn gets its checkpoint once the agent has exited
                await background.checkpoint("turn")
                self._events.poll()
                await self._sender.after_turn()

    def _outcome(self, code: int | None, error_line: str) -> RunOutcome:
        if cause := self._ending.cause:
            return RunOutcome(*cause, code)
        if code is None:
            return RunOutcome("lost", "the supervisor's keeper process was killed")
        translator = self._events.translator
        if reason := translator.failure(code):
            if code == _SIGINT_EXIT and self._spec.interactive:
                return RunOutcome("stopped", INTERRUPTED, code, interrupted=True)
            generic = error_line and reason == Translator.failure(translator, code)
            return RunOutcome("failed", f"{reason}: {error_line}" if generic else reason, code)
        if not self._events.confirmed and not self._spec.interactive:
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

    async def _stop(self) -> None:
        self._ending.stop("`gz-ia session stop` ended it")

    async def _switch_mode(self, mode: Mode) -> list[str]:
        """Returns the ids of the waiting requests that this allowed."""
        await asyncio.to_thread(require_switchable, self._driver, self._events.translator.intent, mode)
        with editing(self.repo, self.session) as stored:
            stored.mode = mode
        self.mode = self._recorder.record.mode = mode
        translator = self._events.translator
        translator.intent = replace(translator.intent, mode=mode)
        self._recorder.publish("note", message=f"the human switched the run to {mode} mode", mode=mode)
        return self._inbox.allow_waiting("the run was made autonomous") if mode == "autonomous" else []

    async def _enqueue(self, text: str) -> bool:
        """False if the run is ending. The sender then starts another."""
        if accepted := not (self._last_turn_over or self._ending.cause):
            self._queue.add(text)
        return accepted

    async def _send(self, text: str) -> str:
        if not (sender := self._sender):
            raise HarnessError("not_delivered", "the agent has not started yet", "repeat the command")
        try:
            return await sender.send(text)
        except HarnessError:
            if self._sender is sender:
                raise
        return await self._send(text)  # the agent was started again meanwhile
