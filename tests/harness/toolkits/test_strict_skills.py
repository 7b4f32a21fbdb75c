"""The strict sandbox hides the checkout and the home folder, but not the folders of skills."""

import pytest

from tests.harness.agent.conftest import model  # noqa: F401
from tests.harness.github.standins import call, reply
from tests.harness.runs.conftest import sandbox  # noqa: F401
from tests.harness.toolkits.test_contents import OWN, TEAM, skill
from tests.support import Checkout


@pytest.mark.slow
def test_a_skills_script_runs(human, home, model, sandbox):  # noqa: F811
    folders = {"a": Checkout(human / TEAM / "a/skills/a"), "b": Checkout(home / OWN / "b/skills/b")}
    for name, folder in folders.items():
        folder.write("SKILL.md", skill("Knots"))
        folder.write(".env", "password\n")
        folder.script("run", f"echo ran {name}")
    command = "".join(f"{folder / 'run'}; cat {folder / '.env'} 2>/dev/null; " for folder in folders.values())
    model.will(reply(call("run_command", command=command)), reply("Done."))

    flags = ("--driver", "builtin", "--mode", "autonomous", "--sandbox", "strict")
    human.as_process().gz("new", "--name", "s", *flags, "-T", "a,b", "-p", "Go")

    (output,) = (event["data"]["output"] for event in human.events("s", "tool.finished"))
    assert "ran a" in output and "ran b" in output and "password" not in output
