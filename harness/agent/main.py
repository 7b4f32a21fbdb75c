"""What the `builtin` driver starts: `python -m harness.agent.main PLAN`."""

import asyncio
import json
import sys
from pathlib import Path

from drivers import events
from harness.agent.build import failure
from harness.agent.keys import hide_keys
from harness.agent.session import Plan, Supervisor, session_agent
from harness.core.errors import HarnessError
from orchy import ToolError


async def work(plan: Plan, supervisor: Supervisor) -> None:
    """One prompt, with nobody watching. The supervisor shows and logs what happens."""
    async with session_agent(plan, supervisor) as agent:
        supervisor.add(events.TurnStarted())
        outcome = await agent.answer(hide_keys(plan.prompt or ""), plan.max_turns)
        supervisor.send(events.TurnFinished())
    if problem := failure(outcome):
        raise problem


def main(path: str) -> int:
    plan = Plan.model_validate(json.loads(Path(path).read_bytes()))
    supervisor = Supervisor(plan.hook)
    try:
        if plan.interactive:
            from harness.agent.chat import Chat

            asyncio.run(Chat(plan, supervisor).run())
        else:
            asyncio.run(work(plan, supervisor))
    except (HarnessError, ToolError) as error:
        supervisor.send(failure="; ".join([error.message, *error.hints]))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
