"""`session mode`."""

import pytest

from tests.support import Checkout, InProcess, eventually

pytestmark = pytest.mark.slow

PLUGIN = '''
from pydantic import BaseModel
from orchy import Plugin, tool

class Nothing(BaseModel):
    pass

class Scribbler(Plugin):
    def start(self, kernel):
        @tool("write")
        def scribble(_: Nothing) -> Nothing:
            """Writes."""
            return Nothing()

        @tool("write", always_ask=True)
        def publish(_: Nothing) -> Nothing:
            """Is asked in every mode, as a write to GitHub is."""
            return Nothing()

        kernel.register(scribble, publish)
'''


def test_a_run_is_loosened_and_tightened(runs, home, monkeypatch):
    Checkout(home).write(".config/gz-ia/config.toml", '[approvals]\ndeny = ["rm *"]')
    script = """
answers = [ask('Bash', command=command) for command in ('make a', 'make b', 'rm c')]
say(json.dumps([answer and answer['allowed'] for answer in answers]))
until('tightened')
ask('Bash', command='make d')
"""
    runs.start(script, driver="ruled")
    first, human = runs.request(), InProcess(runs.checkout.path)
    with monkeypatch.context() as agent:
        agent.setenv("GZ_IA_SESSION", "s")
        assert human.error("session", "mode", "s", "autonomous")["kind"] == "human_only"

    done = human.json("session", "mode", "s", "autonomous")

    assert (done["mode"], done["changed"], [each["id"] for each in done["settled"]]) == (
        "autonomous",
        True,
        [first.id],
    )
    assert "has no sandbox" in done["warning"]
    eventually(lambda: runs.record().last_message)
    assert runs.said() == [True, None, False]
    assert human.json("session", "mode", "s", "autonomous")["changed"] is False
    assert human.json("session", "mode", "s", "supervised")["warning"] is None
    (home / "tightened").touch()
    assert runs.request().input == {"command": "make d"}
    assert [note["mode"] for note in runs.data("note") if "mode" in note] == ["autonomous", "supervised"]


def test_what_cannot_be_switched_is_refused_with_the_way_forward(runs):
    human = InProcess(runs.checkout.path)
    runs.start("until('never')", "older", mode="autonomous", sandbox="off")
    runs.start("until('never')", "reader", driver="ruled", mode="readonly", sandbox="off")
    runs.run("pass", "over", driver="ruled")
    for name, why in {"older": "cannot change the mode", "reader": "readonly", "over": "no run"}.items():
        before = runs.record(name).mode
        error = human.error("session", "mode", name, "supervised")
        assert why in error["message"] and f"resume {name} --mode supervised" in error["hints"][0]
        assert runs.record(name).mode == before


def test_the_gz_tools_follow_and_one_that_always_asks_still_does(runs, tmp_path):
    site = tmp_path / "site"
    (site / "scribbler.py").write_text(PLUGIN)
    with (site / "scripted-1.0.dist-info/entry_points.txt").open("a") as file:
        file.write("[gz_ia.plugins]\nscribbler = scribbler:Scribbler\n")
    human = InProcess(runs.checkout.path)
    runs.start("for name in ('scribble', 'scribble', 'publish'): call_tool(name)", driver="ruled")
    runs.request()

    human.gz("session", "mode", "s", "autonomous")

    assert runs.request().tool == "publish" and len(runs.data("approval.requested")) == 2
    human.gz("session", "mode", "s", "supervised")
    assert [each["tool"] for each in human.json("session", "mode", "s", "autonomous")["waiting"]] == [
        "publish"
    ]
