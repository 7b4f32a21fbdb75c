"""How often five supervised tasks need a human: real Claude Code, with the tests' scripted model."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.pairs import GZ_IA, Row, run
from tests.agents.clis import Claude
from tests.agents.conftest import INSTALLED
from tests.agents.model import Model
from tests.agents.network import Network, NoNamespace

TASKS = 5
PROJECT = {
    "app.py": "LIMIT = 0\n",
    "test_app.py": "import app\n\n\ndef test_limit():\n    assert app.LIMIT >= 0\n",
}


def measure(folder: Path) -> Iterator[Row]:
    if not (INSTALLED / "claude").exists():
        print("decisions: skipped; run scripts/install-agents", file=sys.stderr)
        return
    try:
        network = Network()
    except NoNamespace as error:
        print(f"decisions: skipped, as the agent cannot be kept offline: {error}", file=sys.stderr)
        return
    model = Model(network.listener)
    try:
        agent = Claude(Path.home(), _project(folder / "project"), model.url)
        for name, first, target in (("no configuration", 0, 3), ("the rules that those kept", TASKS, 0)):
            answers = [
                rule for n in range(first, first + TASKS) for rule in _task(n + 1, agent, model, network)
            ]
            work = f"Five tasks, with {name}"
            yield Row(work, f"{TASKS * 7} calls", len(answers), target, " decisions", ", ".join(answers))
    finally:
        model.close()
        network.close()


def _project(path: Path) -> Path:
    path.mkdir()
    for name, text in PROJECT.items():
        (path / name).write_text(text)
    for command in (("init", "-q", "-b", "main"), ("add", "."), ("commit", "-qm", "Start")):
        run(path, "git", *command)
    return path


def _task(number: int, agent: Claude, model: Model, network: Network) -> list[str]:
    """Run one task, answering each request with "always, in this repository". Returns what each kept."""
    name = f"task-{number}"
    path = os.pathsep.join([str(INSTALLED), str(Path(GZ_IA).parent), os.environ["PATH"]])
    variables = [f"{key}={value}" for key, value in {**agent.environment(), "PATH": path}.items()]

    def gz(*words: str) -> Any:
        return json.loads(run(agent.checkout, *network.enter, "env", *variables, GZ_IA, *words, "--json"))

    file = agent.checkout / ".harness/worktrees" / name / "app.py"
    reading = ("git status", f"git log --oneline -{number}", "git diff HEAD", "grep -rn LIMIT .")
    commands = [agent.shell(command) for command in (*reading, f"sed -n '1,{number}0p' app.py")]
    test = agent.shell(f"pytest -q --maxfail={number}")
    model.will(*commands, agent.edit(file, "LIMIT = 0", f"LIMIT = {number}"), test, "Done.")
    gz(
        "session",
        "new",
        "--name",
        name,
        "--driver",
        "claude",
        "--headless",
        "--detach",
        "-p",
        "Raise the limit",
    )
    kept = []
    while gz("session", "wait", name)["sessions"][0]["state"] == "needs_approval":
        request = gz("approval", "list")["approvals"][0]
        kept.append(" and ".join(gz("approval", "allow", request["id"], "--always", "repo")["rules"]))
    assert file.read_text() == f"LIMIT = {number}\n" and "1 passed" in model.result(test)
    return kept
