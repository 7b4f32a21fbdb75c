"""The built-in agent has the mode that each run is given, whichever came before."""

import pytest

from tests.agents.test_resume import EVERY_CHANGE
from tests.harness.agent.test_agent_session import NEW, no_run_is_left, request  # noqa: F401
from tests.harness.github.standins import call, reply

pytestmark = pytest.mark.slow


def test_every_change_of_mode_holds(gz, project, model):
    project.gz(*NEW, "--no-start", "-p", "Remember the walrus")
    for number, mode in enumerate(EVERY_CHANGE):
        made = [project / f".harness/worktrees/work/by-{tool}-{number}" for tool in ("tool", "shell")]
        model.will(
            reply(call("write_file", path=made[0].name, content="x")),
            reply(call("run_command", command=f"touch {made[1].name}")),
            reply("Done."),
        )

        project.gz("session", "resume", "work", "--mode", mode, "--sandbox", "off", "--detach", "-p", "Go on")

        for path in made if mode == "supervised" else ():
            asked = request(gz)
            assert not path.exists()
            gz("approval", "allow", asked["id"])
        gz("session", "wait", "work")
        assert [path.exists() for path in made] == [mode != "readonly"] * 2
    assert len(project.events("work", "approval.requested")) == 2 * EVERY_CHANGE.count("supervised")
    assert "walrus" in model.messages[1]["content"] and len(model.results) == 2 * len(EVERY_CHANGE)
