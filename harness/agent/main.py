"""What the `builtin` driver starts: `python -m harness.agent.main INPUT_FILE`."""

import json
import sys
from pathlib import Path

from drivers import events
from harness.agent.build import describe_step, describe_turn, failure
from harness.agent.keys import hide_keys
from harness.agent.session import AgentInput, session_agent
from harness.agent.supervisor import SupervisorClient
from harness.core import output
from harness.core.this_release import keep_this_release
from orchy.agent.loop import Turn


async def run_headless(given: AgentInput, supervisor: SupervisorClient) -> None:
    """One prompt, with nobody watching. The supervisor shows and logs what happens."""
    async with session_agent(given, supervisor) as agent:
        supervisor.add(events.TurnStarted())
        outcome = await agent.answer(hide_keys(given.prompt or ""), given.max_turns)
        supervisor.send(events.TurnFinished())
    if problem := failure(outcome):
        raise problem


async def run_chat(given: AgentInput, supervisor: SupervisorClient) -> None:
    from harness.agent.chat import Chat

    async def answer(prompt: str) -> str | None:
        if problem := failure(await agent.answer(hide_keys(prompt), given.max_turns)):
            output.report_error(problem, as_json=False)
            return problem.message
        return None

    async with session_agent(given, supervisor) as agent:
        agent.bus.subscribe("agent.turn", lambda _, turn: _show_turn(turn))
        agent.bus.subscribe("agent.step", lambda _, step: output.tell((describe_step(step), "dim")))
        agent.bus.subscribe("agent.retry", lambda _, text: output.warn(text))
        chat = Chat(supervisor, answer)
        await chat.run("Built-in agent", given.mode, given.prompt, resumed=bool(given.history))


def _show_turn(turn: Turn) -> None:
    output.tell((describe_turn(turn), "dim"))
    if turn.reply.text.strip():
        output.say(turn.reply.text.strip())


def main(path: str) -> int:
    keep_this_release()
    given = AgentInput.model_validate(json.loads(Path(path).read_bytes()))
    supervisor = SupervisorClient(given.hook)
    return supervisor.run((run_chat if given.interactive else run_headless)(given, supervisor))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
