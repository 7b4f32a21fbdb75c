"""What the `builtin` driver starts: `python -m harness.agent.main INPUT_FILE`."""

import asyncio
import json
import sys
from pathlib import Path

from drivers import events
from harness.agent.build import failure
from harness.agent.keys import hide_keys
from harness.agent.session import AgentInput, session_agent
from harness.agent.supervisor import SupervisorClient
from harness.core.errors import HarnessError
from harness.core.this_release import keep_this_release
from orchy import ToolError


async def run_headless(given: AgentInput, supervisor: SupervisorClient) -> None:
    """One prompt, with nobody watching. The supervisor shows and logs what happens."""
    async with session_agent(given, supervisor) as agent:
        supervisor.add(events.TurnStarted())
        outcome = await agent.answer(hide_keys(given.prompt or ""), given.max_turns)
        supervisor.send(events.TurnFinished())
    if problem := failure(outcome):
        raise problem


def main(path: str) -> int:
    keep_this_release()
    given = AgentInput.model_validate(json.loads(Path(path).read_bytes()))
    supervisor = SupervisorClient(given.hook)
    try:
        if given.interactive:
            from harness.agent.chat import Chat

            asyncio.run(Chat(given, supervisor).run())
        else:
            asyncio.run(run_headless(given, supervisor))
    except (HarnessError, ToolError) as error:
        supervisor.send(failure="; ".join([error.message, *error.hints]))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
