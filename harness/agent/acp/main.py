"""What the driver of an ACP agent starts: `python -m harness.agent.acp.main INPUT_FILE`."""

import asyncio
import json
import sys
from pathlib import Path

from drivers import events
from drivers.acp.driver import BridgeInput
from harness.agent.acp.connection import Connection
from harness.agent.acp.turns import Turns
from harness.agent.supervisor import SupervisorClient
from harness.core import output
from harness.core.text import one_line
from harness.core.this_release import keep_this_release


class Screen:
    """Prints an agent's text as it comes, with a line for each tool call."""

    def __init__(self) -> None:
        self._in_line = False

    def show(self, kind: str, text: str) -> None:
        if kind == "text":
            print(output.render([text], colour=False), end="", flush=True)
            self._in_line = not text.endswith("\n")
            return
        self.end_line()
        mark = {"done": ("  ✓ ", "green"), "failed": ("  ✗ ", "red")}.get(kind, "  ")
        output.tell(mark, (one_line(text, 120), "dim"))

    def end_line(self) -> None:
        if self._in_line:
            print(flush=True)
        self._in_line = False


async def run_headless(given: BridgeInput, turns: Turns, supervisor: SupervisorClient) -> None:
    await turns.open()
    supervisor.add(events.TurnStarted())
    failure = await turns.answer(given.prompt or "")
    supervisor.send(events.TurnFinished(), failure=failure)


async def run_chat(given: BridgeInput, turns: Turns, supervisor: SupervisorClient) -> None:
    from harness.agent.chat import Chat

    async def answer(prompt: str) -> str | None:
        try:
            failure = await turns.answer(prompt)
        finally:
            screen.end_line()
        if failure:
            output.tell(("error: ", "red bold"), failure)
        return failure

    screen = Screen()
    turns.show = screen.show
    output.tell((f"Starting {given.name}…", "dim"))
    await turns.open()
    await Chat(supervisor, answer).run(given.name, given.mode, given.prompt, resumed=bool(given.conversation))


async def bridge(given: BridgeInput, supervisor: SupervisorClient) -> None:
    connection = Connection(given.name)
    turns = Turns(given, connection, supervisor)
    await connection.open(given.argv)
    work = asyncio.create_task((run_chat if given.interactive else run_headless)(given, turns, supervisor))
    listening = asyncio.create_task(connection.listen(turns.receive))
    try:
        await asyncio.wait([work, listening], return_when=asyncio.FIRST_COMPLETED)
        (work if work.done() else listening).result()
    finally:
        turns.log_text()
        at_once = not work.done() or bool(work.exception())
        for task in (work, listening):
            task.cancel()
        await connection.close(at_once=at_once)
        await asyncio.gather(work, listening, return_exceptions=True)


def main(path: str) -> int:
    keep_this_release()
    given = BridgeInput(**json.loads(Path(path).read_bytes()))
    supervisor = SupervisorClient(given.hook)
    return supervisor.run(bridge(given, supervisor))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
