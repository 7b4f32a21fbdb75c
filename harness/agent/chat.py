"""The built-in agent as a conversation on a terminal."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any

import questionary

from drivers import events
from harness.agent.build import describe_step, describe_turn, failure
from harness.agent.keys import hide_keys
from harness.agent.session import AgentInput, session_agent
from harness.agent.supervisor import SupervisorClient
from harness.core import output
from orchy.agent.loop import Agent, Turn


class Chat:
    def __init__(self, given: AgentInput, supervisor: SupervisorClient) -> None:
        self._given = given
        self._supervisor = supervisor
        self._work: asyncio.Task[Any] | None = None

    async def run(self) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
        async with session_agent(self._given, self._supervisor) as agent:
            agent.bus.subscribe("agent.turn", lambda _, turn: _show_turn(turn))
            agent.bus.subscribe("agent.step", lambda _, step: output.tell((describe_step(step), "dim")))
            agent.bus.subscribe("agent.retry", lambda _, text: output.warn(text))
            resumed = ", resumed" if self._given.history else ""
            output.tell(
                (f"Built-in agent, {self._given.mode}{resumed}. Ctrl-C interrupts; Ctrl-D leaves.", "dim")
            )
            if self._given.prompt:
                output.say(("› ", "cyan bold"), self._given.prompt)
                await self._answer(agent, self._given.prompt)
            else:
                self._supervisor.add(events.Ready())
            while (prompt := await self._next_prompt()) is not None:
                await self._answer(agent, prompt)

    async def _answer(self, agent: Agent, prompt: str) -> None:
        self._supervisor.add(events.Message(prompt, "user"), events.TurnStarted())
        self._work = asyncio.create_task(agent.answer(hide_keys(prompt), self._given.max_turns))
        await asyncio.wait([self._work])
        if self._work.cancelled():
            output.tell(("\ninterrupted", "yellow"))
        elif problem := failure(self._work.result()):
            output.report_error(problem, as_json=False)
            self._supervisor.add(events.Note(problem.message))
        self._supervisor.add(events.TurnFinished())

    def _interrupt(self) -> None:
        if self._work:
            self._work.cancel()

    async def _next_prompt(self) -> str | None:
        while True:
            try:
                # The supervisor types as soon as we report being idle, so report it only once we read keys.
                typed = await _read_line(listening=self._supervisor.send)
            except KeyboardInterrupt:
                output.hint("Ctrl-D or /exit leaves")
            except EOFError:
                return None
            else:
                if typed.strip():
                    return None if typed == "/exit" else typed


async def _read_line(listening: Callable[[], None]) -> str:
    def begin() -> None:
        asyncio.get_running_loop().call_soon(listening)

    question = questionary.text("", qmark="›")
    return str(await question.application.run_async(pre_run=begin, handle_sigint=False))


def _show_turn(turn: Turn) -> None:
    output.tell((describe_turn(turn), "dim"))
    if turn.reply.text.strip():
        output.say(turn.reply.text.strip())
