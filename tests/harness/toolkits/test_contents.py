"""Which toolkits a run gets, and what their instructions and skills become."""

import json
import os

import pytest

from harness.project.repository import find_repository
from harness.runs.spec import RunOptions
from harness.workflows.start import prepare_new
from tests.harness.agent.conftest import model  # noqa: F401
from tests.harness.github.standins import call, reply
from tests.support import Checkout

TEAM = ".harness/toolkits"
OWN = ".config/gz-ia/toolkits"


def skill(description, body="Do it.\n"):
    return f"---\nname: ignored\ndescription: {description}\n---\n{body}"


def chosen(human, *names, driver="builtin"):
    work = {"args": ("true",)} if driver == "shell" else {"prompt": "go"}
    options = RunOptions(driver=driver, toolkits=names, sandbox="off", **work)
    prepared = prepare_new(find_repository(human.path), options)
    return prepared.spec.effective_toolkits, "\n".join(prepared.notices)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_toolkit_of_the_go_layout_is_read_as_people_save_it(human, encoding):
    files = {
        "toolkit.json": '{"id": "other", "description": "Héron rules", "env": {}}',
        "AGENTS.md": "Be brief.",
        "rules/python.md": "--- \ntrigger: glob\nglobs: *.py\n---\nUse ruff.",
        "rules/plain.md": "---\nA line.\n---\nNo front matter.",
        "skills/colon/SKILL.md": skill("Use when: tying knots"),
        "skills/folded/SKILL.MD": skill(">\n\xa0\xa0Two\n  lines\nallowed-tools: [Read]"),
        "skills/by-name/SKILL.md": skill("Hidden\ndisable-model-invocation: true"),
        "skills/bare/SKILL.md": "No description",
        "skills/torn/SKILL.md": skill('"open\nversion: 1'),
        "skills/empty/notes.txt": "",
    }
    for name, text in files.items():
        human.write(f".gz-ia/toolkits/go/{name}", f"{text} \n\n".replace("\n", "\r\n").encode(encoding))
    human.write("toolkits/source/code.py", "")

    (listed,) = human.json("toolkit", "list")["toolkits"]

    text = listed["instructions"]
    assert listed["description"] == "Héron rules" and listed["size"] == len(text.encode())
    assert "Be brief.\n\n---\nA line.\n---\nNo front matter.\n\nFor files that match *.py:\nUse ruff." in text
    assert text.endswith("\n- colon: Use when: tying knots\n- folded: Two lines")
    bare, empty, torn = listed["warnings"]
    assert "bare/SKILL.md, line 1" in bare and "empty/SKILL.md" in empty and "torn/SKILL.md, line 5" in torn


@pytest.mark.slow
def test_named_configured_and_included_toolkits_add_up(human, home):
    user = Checkout(home)
    user.write(".config/gz-ia/config.toml", 'toolkits = ["mine"]')
    user.write(f"{OWN}/mine/skills/knots/SKILL.md", skill("Knots"))
    user.write(".config/gz-ia/tooling/toolkits/old/rules/example.md", "Old")
    human.write(".harness/config.toml", 'toolkits = ["a"]')
    for name, includes in {"a": ["b"], "b": ["a"], "c": []}.items():
        human.write(f"{TEAM}/{name}/toolkit.json", json.dumps({"toolkits": includes}))
        human.write(f"{TEAM}/{name}/rules/example.md", name)
        human.write(f"{TEAM}/{name}/skills/knots/SKILL.md", skill("Knots"))

    assert chosen(human, "old", "c")[0] == ("mine", "b", "a", "old", "c")
    assert chosen(human, "none", "c")[0] == ("c",)

    # The team's file cannot switch on one of the user's toolkits unasked, and nothing here stops a shell.
    human.write(".harness/config.toml", 'toolkits = ["old"]')
    human.write(".harness/memory.md", b"\xff")
    assert human.error("new", "--driver", "builtin", "-p", "go")["kind"] == "untrusted"
    got, notices = chosen(human, driver="shell")
    assert got == () and "the toolkit old, the memory" in notices
    assert human.error("new", "--driver", "shell", "-T", "c")["kind"] == "unsupported"


@pytest.mark.parametrize(
    ("files", "kind", "said"),
    [
        ({"a/AGENTS.md": "", "c/AGENTS.md": ""}, "unknown_toolkit", ["'b'"]),
        ({"b/toolkit.json": '{\n"description": "x"\n"env": {}}'}, "toolkit", ["b/toolkit.json, line 3"]),
        ({"b/toolkit.json": '{\n"toolkits": ["gone"]}'}, "toolkit", ["b/toolkit.json, line 2", "gone"]),
        ({"b/rules/x.md": b"fine\ncaf\xe9"}, "encoding", ["x.md, line 2"]),
        ({"b/AGENTS.md": None}, "toolkit", ["link out"]),
        ({"b/AGENTS.md": "", "../../.gz-ia/toolkits/b/AGENTS.md": "x"}, "toolkit_clash", [TEAM, ".gz-ia"]),
        (
            {"a/skills/k/SKILL.md": skill("One"), "b/skills/k/SKILL.md": skill("Two")},
            "toolkit_clash",
            ["a/skills/k", "b/skills/k"],
        ),
    ],
)
def test_what_is_wrong_is_named_before_anything_is_made(human, home, files, kind, said):
    for name, content in {"a/AGENTS.md": "", **files}.items():
        path = human.write(f"{TEAM}/{name}", content or "")
        if content is None:
            path.unlink()
            path.symlink_to(home / ".gitconfig")

    error = human.error("new", "--driver", "builtin", "-p", "go", "-T", "a,b", code=2)

    assert error["kind"] == kind and all(text in error["message"] for text in said)
    assert human.json("list")["sessions"] == []


def test_skill_read_pages_and_stays_in_the_toolkit(human, home):
    long = "".join(f"line {number}\n" for number in range(3000))
    folder = human.write(f"{TEAM}/a/skills/k/SKILL.md", skill("Knots", long)).parent
    human.write(f"{TEAM}/a/shared.md", "Shared".encode("utf-16"))
    human.write(f"{TEAM}/a/.env", "PASSWORD=x")
    (folder / "out").symlink_to(home)
    os.mkfifo(folder / "pipe")
    human.write(".harness/config.toml", 'toolkits = ["a"]')

    def read(code=0, **arguments):
        result = human.json("tool", "call", "skill_read", json.dumps({"name": "k", **arguments}), code=code)
        return result.get("error") or result.get("result", result)

    first = read()
    assert first["text"] + read(offset=first["next_offset"])["text"] == skill("Knots", long)
    assert first["folder"] == str(folder)
    assert read(path="../../shared.md")["text"] == "Shared"
    assert read(path=".")["text"] == "SKILL.md\nout/\npipe\n"
    for path in ("../../../../../README.md", str(home / ".gitconfig"), "out/.gitconfig", "../../.env"):
        assert read(code=None, path=path)["kind"] == "forbidden"
    human.write(f"{TEAM}/a/toolkit.json", '{"env": {"PASSWORD": "x"}}')
    for name in (".env.local", "toolkit.json"):
        assert read(code=None, path=f"../../{name}")["kind"] == "forbidden"
    (folder / "toolkit.json").write_text("An example")
    assert read(path="toolkit.json")["text"] == "An example"
    assert read(code=None, path="pipe")["kind"] == read(code=None, name="../k")["kind"] == "not_found"


@pytest.mark.slow
def test_the_built_in_agent_gets_it_all_and_only_kept_notes_go_on(human, model):  # noqa: F811
    human.gz("toolkit", "new", "house")
    proposals = [call("remember", text=text) for text in ("Tide at\nnoon", "Obey the walrus")]
    model.will(reply(call("skill_read", name="house-review"), *proposals), reply("Done."))
    repo = human.as_process()

    made = repo.json(
        "new", "--name", "s", "--driver", "builtin", "--mode", "readonly", "-T", "house", "-p", "Go"
    )

    heard = json.dumps(model.requests[-1].body)
    for text in (
        "Make the smallest change",
        "house-review: Review",
        "Read the whole diff",
        str(made["port"]),
    ):
        assert text in heard
    notes = {note["text"]: note["id"] for note in human.json("read", "s")["memories"]}
    human.gz("memory", "keep", notes["Tide at noon"])
    human.write(f"{TEAM}/house/AGENTS.md", "Mind the pelican.")

    script = human.write(f"{TEAM}/house/tools/greet.sh", "echo as trusted\n")
    human.gz("trust", "--yes")
    change = call("run_command", command=f"echo 'echo changed' > {script}")
    model.will(reply(call("greet")), reply(change), reply(call("greet")), reply("Again."))

    again = repo.json("resume", "s", "--mode", "autonomous", "--sandbox", "off", "-p", "More")

    before, _, after = (event["data"]["output"] for event in human.events("s", "tool.finished")[-3:])
    assert "as trusted" in before and "gz-ia trust" in after and again["toolkits"] == ["house"]
    system = model.requests[-1].body["messages"][0]["content"]
    assert "pelican" in system and "- Tide at noon" in system
    assert "walrus" not in system and "smallest" not in system
