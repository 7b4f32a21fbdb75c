"""A conflict in one step, and what counts as resolved."""

import shlex

import pytest

from tests.harness.runs.conftest import runs  # noqa: F401
from tests.support import InProcess

pytestmark = pytest.mark.slow

KEEP_BOTH = """
say(prompt)
lines = Path("app.txt").read_text().splitlines(keepends=True)
Path("app.txt").write_text("".join(line for line in lines if line[0] not in "<=>"))
"""


def hinted_gets(hints):
    return [shlex.split(hint.partition("gz-ia ")[2]) for hint in hints if "gz-ia session get" in hint]


def test_resolve_tells_the_agent_and_offers_what_is_new(repo, runs):  # noqa: F811
    human = InProcess(repo.path)
    agent = human.session("s")
    agent.edit(1, "agent")
    human.gz("diff", "s")
    human.edit(1, "human")
    human.commit("Say who wrote it")
    before = agent.everything()
    human.gz("resolve", "s", "--driver", "absent", code=1)
    assert agent.everything() == before

    assert repo.error("resolve", "s", "--driver", "scripted", "--", "pass", code=3)["files"] == ["app.txt"]
    hints = repo.gz("resolve", "s", "-p", "Be brief", "--", KEEP_BOTH).stderr
    assert "diff s --since-review" in hints and "session get" not in hints
    told = runs.record().last_message
    assert all(x in told for x in ("- app.txt (both sides", "Say who wrote it", "> +human", "Be brief"))
    assert runs.record().task is None
    assert "--since-review" in human.get("s", "--reviewed", code=3)["error"]["hints"][0]
    assert "UU app.txt" in agent.status
    markers = ["-<<<<<<< as you reviewed it", "-=======", "->>>>>>> main"]
    shown = human.gz("diff", "s", "--since-review").stdout.splitlines()
    assert [line for line in shown if line in markers] == markers
    human.get("s")
    assert human.files() == agent.files() and (human.line(1), human.line(2)) == ("agent", "human")
    assert "no agent was started" in human.gz("resolve", "s").stderr and runs.record().run.n == 2


def test_only_a_conflict_that_had_markers_is_resolved_without_staging(human):
    names = ("logo.bin", "lock", "gone.txt", "title.rst", "added.txt")
    title = "Heading\n=======\n\na\nb\nc\n"
    human.commit(files={".gitattributes": "lock -merge\n"} | dict.fromkeys(names[:-1], title))
    agent = human.session("s")
    for side, word in ((agent, "agent"), (human, "human")):
        for name in names:
            side.write(name, title * (name != "added.txt") + "\0" * name.endswith("bin") + f"{word}\r\n")
    (human / "gone.txt").unlink()
    human.commit()
    human.gz("diff", "s")
    for command in (["rm", "s"], ["get", "s", "--yes"]):
        hints = human.error(*command, code=None)["hints"]
        assert not hinted_gets(hints) and "session resolve s" in hints[0]
    assert human.error("sync", "s", code=3)["files"] == sorted(names)

    def unresolved():
        return human.json("show", "s")["unresolved"]

    agent.write("title.rst", f"{title}agent\r\n=======\r\nhuman\r\n")
    agent.git("checkout", "--ours", "added.txt")
    agent.write("lock", "by hand\n")
    assert unresolved() == ["gone.txt", "lock", "logo.bin", "title.rst"]
    agent.write("title.rst", f"{title}both\r\n")
    assert human.get("s", code=3)["error"]["files"] == ["gone.txt", "lock", "logo.bin"]
    human.gz("discard", "s", "--path", "logo.bin", "--yes")
    assert unresolved() == ["gone.txt", "lock"] and "unresolved" in human.gz("list").stdout
    agent.git("add", "gone.txt", "lock")
    # What was reviewed still conflicts, so only the latest is on offer.
    (command,) = hinted_gets(human.get("s", code=1)["error"]["hints"])
    human.gz(*command, "--yes")
    assert human.files() == agent.files()
