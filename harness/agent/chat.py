"""A conversation on a terminal, with the built-in agent or an ACP agent."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any

import questionary

from drivers import events
from harness.agent.supervisor import SupervisorClient
from harness.core import output

Answer = Callable[[str], Coroutine[Any, Any, str | None]]
"""Works on a prompt and shows that. Returns why it failed, if it did. Ctrl-C cancels it."""


class Chat:
    def __init__(self, supervisor: SupervisorClient, answer: Answer) -> None:
        self._supervisor = supervisor
        self._answer = answer
        self._work: asyncio.Task[str | None] | None = None

    async def run(self, agent: str, mode: str, prompt: str | None, *, resumed: bool) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
        state = f"{mode}, resumed" if resumed else mode
        output.tell((f"{agent}, {state}. Ctrl-C interrupts; Ctrl-D leaves.", "dim"))
        if prompt:
            output.say(("› ", "cyan bold"), prompt)
            await self._turn(prompt)
        else:
            self._supervisor.add(events.Ready())
        while (prompt := await self._next_prompt()) is not None:
            await self._turn(prompt)

    async def _turn(self, prompt: str) -> None:
        self._supervisor.add(events.Message(prompt, "user"), events.TurnStarted())
        self._work = asyncio.create_task(self._answer(prompt))
        await asyncio.wait([self._work])
        if self._work.cancelled():
            output.tell(("\ninterrupted", "yellow"))
        elif problem := self._work.result():
            self._supervisor.add(events.Note(problem))
        self._supervisor.add(events.TurnFinished())

    def _interrupt(self) -> None:
        if self._work and not self._work.cancelling():  # a second Ctrl-C must not cut its tidying up short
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


async def _read_line(listening: Callable[[], object]) -> str:
    def begin() -> None:
        asyncio.get_running_loop().call_soon(listening)

    question = questionary.text("", qmark="›")
    return str(await question.application.run_async(pre_run=begin, handle_sigint=False))
