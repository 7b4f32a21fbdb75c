"""Start the agent as often as one run needs, and answer the commands that reach the run."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drivers import Call, Driver
from harness.core.errors import HarnessError
from harness.core.model import Mode
from harness.core.text import printable
from harness.isolation.run import Isolation
from harness.project.config import Config
from harness.runs.approval_rules import ApprovalRules
from harness.runs.feedback import with_failed_check
from harness.runs.mode import require_switchable
from harness.runs.spec import RunSpec
from harness.runs.supervisor.approvals import Inbox
from harness.runs.supervisor.background import BackgroundWork
from harness.runs.supervisor.ending import Ending, RunOutcome
from harness.runs.supervisor.frontend import Frontend
from harness.runs.supervisor.launch import plan_run
from harness.runs.supervisor.network import host_policy
from harness.runs.supervisor.process import WatchedAgent
from harness.runs.supervisor.queue import MessageQueue
from harness.runs.supervisor.recorder import Recorder
from harness.runs.supervisor.sockets import agent_server, control_server, listening
from harness.runs.supervisor.spending import Spending
from harness.runs.tool_host import Answer, ServeRun
from harness.sessions.records import editing
from harness.sessions.schema import CommandResult, Record
from harness.sessions.socket_folder import AGENT_SOCKET, CONTROL_SOCKET

if TYPE_CHECKING:
    from harness.runs.supervisor.rounds import CheckRound, Rounds


class RunLoop:
    """Runs the agent, and again for messages, rounds or a lost conversation. It is the tools' `RunHost`."""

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
        check: "CheckRound | None",
    ) -> None:
        self.repo, self.session, self.mode, self.bus = recorder.repo, spec.session, spec.mode, recorder.bus
        self._spec, self._driver, self._worktree, self._socket_folder = spec, driver, worktree, socket_folder
        self._recorder, self._ending, self._frontend = recorder, ending, frontend
        self._handover_prompt = handover_prompt
        self.tool_names: set[str] = set()
        self._sends_notices = bool(config.notify.desktop or config.notify.command)
        self._rules = ApprovalRules(self.repo, config, recorder.record)
        self._inbox = Inbox(recorder, self._rules)
        self._hosts = host_policy(recorder, self._inbox) if spec.effective_sandbox == "strict" else None
        self._undelivered: Iterable[str] = ()
        self._queue = MessageQueue(recorder, spec.prompt)
        self._last_turn_over = False
        self._first_prompt = spec.prompt
        self._spending = Spending(spec, driver, recorder, ending)
        self._rounds: Rounds | None = None
        if check:
            from harness.runs.supervisor import rounds

            self._rounds = rounds.Rounds(spec, check, socket_folder, recorder, ending)

    async def ending(self) -> None:
        ended = asyncio.Event()
        self._ending.on_end(lambda at_once: ended.set())
        await ended.wait()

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
            self._prepare(record, isolation, background)
            async with AsyncExitStack() as stack:
                commands = control_server(
                    {
                        "stop": self._stop,
                        "send": self._send,
                        "mode": self._switch_mode,
                        "queue": self._enqueue,
                    }
                )
                # First, so that `stop` works while the toolkits' servers start.
                await stack.enter_async_context(listening(socket_folder / CONTROL_SOCKET, commands))
                stop_showing = self.bus.subscribe("note", lambda _, note: self._show_note(note["message"]))
                mcp = await stack.enter_async_context(serve_run(self))
                stop_showing()
                hooks_and_tools = agent_server(lambda payload: self._agent.events.hook(payload), mcp)
                await stack.enter_async_context(listening(socket_folder / AGENT_SOCKET, hooks_and_tools))
                stack.callback(self._inbox.close_all)
                outcome = await self._run_agents(isolation, background)
        finally:
            await background.finish()
        if background.failure:
            reason = "; ".join(filter(None, [background.failure, outcome.reason]))
            return RunOutcome("failed", reason, outcome.exit_code)
        return outcome

    def _prepare(self, record: Record, isolation: Isolation, background: BackgroundWork) -> None:
        """Plan the agent's next process."""
        plan = plan_run(
            self.repo,
            record,
            replace(self._spec, mode=self.mode),
            self._driver,
            isolation,
            worktree=self._worktree,
            socket_folder=self._socket_folder,
            hosts=self._hosts,
            gz_tools=self.tool_names,
            sends_notices=self._sends_notices,
        )
        self._agent = WatchedAgent(
            plan,
            self._spec,
            self._recorder,
            self._ending,
            self._frontend,
            self._inbox,
            background,
            plain=self._driver.plain_output,
            on_acted=self._queue.prompt_arrived,
            undelivered=self._undelivered,
        )

    async def _run_agents(self, isolation: Isolation, background: BackgroundWork) -> RunOutcome:
        while not self._ending.cause:
            agent = self._agent
            await agent.run()
            worked = agent.events.has_acted or self._driver.plain_output
            self._spending.agent_exited(worked=worked, ended_well=agent.outcome().state == "finished")
            lost, failed = agent.lost_conversation(), None
            if not lost:
                self._close_unless(self._queue.waiting or self._rounds, background)
            await agent.settle()
            if not (lost or self._last_turn_over):
                self._recorder.save()
                if self._queue.waiting or not self._rounds or self._ending.cause:
                    await background.checkpoint("turn")
                else:
                    failed = await self._rounds.check()
                self._close_unless(self._queue.waiting or failed, background)
            if self._last_turn_over:
                await agent.log_what_is_left()
                return agent.outcome()
            record = await (self._hand_over() if lost else self._next_turn(failed))
            self._undelivered = agent.sender.queue if agent.sender else ()
            self._prepare(record, isolation, background)
        return RunOutcome(*self._ending.cause)

    def _close_unless(self, more_to_do: object, background: BackgroundWork) -> None:
        """No `await` may come between looking at the queue and this, which closes it."""
        if not more_to_do or background.failure or self._agent.outcome().state != "finished":
            self._last_turn_over = True
            self._ending.agent_exited()

    async def _hand_over(self) -> Record:
        """Start again with a handover. The record keeps the old conversation until a new one begins."""
        note = f"{self._spec.driver} has lost its conversation, so a new one begins with a handover"
        self._recorder.note(note)
        self._recorder.set_state(idle=False)
        self._show_note(note)
        self._spec = replace(
            self._spec, prompt=await asyncio.to_thread(self._handover_prompt, self._spec.prompt)
        )
        return self._recorder.record.model_copy(update={"conversations": {}, "driver_memory": {}})

    async def _next_turn(self, failed: CommandResult | None) -> Record:
        record, prompt = self._recorder.record, self._queue.take_prompt()
        self._recorder.set_state(checking=False)
        if failed:
            told = self._first_prompt if self._driver.plain_output else None  # it remembers nothing
            prompt = "\n\n".join(filter(None, [with_failed_check(told, failed), prompt]))
        if self._spec.driver not in record.conversations and not self._driver.plain_output:
            prompt = await asyncio.to_thread(self._handover_prompt, prompt)
        self._spec = replace(self._spec, prompt=prompt)
        return record

    def _show_note(self, note: str) -> None:
        """While no agent has the screen. A headless run's console shows every note."""
        if self._spec.interactive:
            self._frontend.writer.write(self._frontend.screen, f"\r\nnote: {printable(note)}\r\n".encode())

    async def _stop(self) -> None:
        self._ending.stop("`gz-ia session stop` ended it")

    async def _switch_mode(self, mode: Mode) -> list[str]:
        """Returns the ids of the waiting requests that this allowed."""
        await asyncio.to_thread(require_switchable, self._driver, self._agent.events.translator.intent, mode)
        with editing(self.repo, self.session) as stored:
            stored.mode = mode
        self.mode = self._recorder.record.mode = mode
        translator = self._agent.events.translator
        translator.intent = replace(translator.intent, mode=mode)
        self._recorder.publish("note", message=f"the human switched the run to {mode} mode", mode=mode)
        return self._inbox.allow_waiting("the run was made autonomous") if mode == "autonomous" else []

    async def _enqueue(self, text: str) -> bool:
        """False if the run is ending. The sender then starts another."""
        if accepted := not (self._last_turn_over or self._ending.cause):
            self._queue.add(text)
        return accepted

    async def _send(self, text: str) -> str:
        if not (sender := self._agent.sender):
            raise HarnessError("not_delivered", "the agent has not started yet", "repeat the command")
        try:
            return await sender.send(text)
        except HarnessError:
            if self._agent.sender is sender:
                raise
        return await self._send(text)  # the agent was started again meanwhile
