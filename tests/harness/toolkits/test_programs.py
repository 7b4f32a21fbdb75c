"""A toolkit's servers, commands and secrets in real runs of the built-in agent."""

import json
import sys
from pathlib import Path

import psutil
import pytest

from harness.cli.main import run
from tests.harness.agent.conftest import model  # noqa: F401
from tests.harness.github.standins import HANG, Answer, Server, call, reply
from tests.harness.runs.conftest import sandbox  # noqa: F401
from tests.harness.runs.driving import alive
from tests.public_servers import EVERYTHING, FILESYSTEM, files_holding, make_toolkit, needs_servers
from tests.support import eventually

pytestmark = pytest.mark.slow

NEW = ("session", "new", "--name", "s", "--driver", "builtin", "-T", "kit", "-p", "go")
SECRET, OTHER = 'swordfish-"0123456789', "marlin-9876543210"
SOURCES = """TOKEN = { env = "PLAIN" }
OTHER = { command = ["sh", "-c", "echo >>asked; echo marlin-987$0", "6543210"] }"""
ODD = {"odd.py": Path(__file__).with_name("odd_server.py").read_text()}
ODD_SERVER = {"command": sys.executable, "args": ["-IS", "odd.py"]}


@pytest.fixture(autouse=True)
def no_run_is_left(human, monkeypatch):
    monkeypatch.setenv("PLAIN", SECRET)
    yield
    run(["-C", str(human.path), "session", "stop", "s"])


def notes(human):
    return "\n".join(event["data"]["message"] for event in human.events("s", "note"))


def supervisor(human):
    return psutil.Process(json.loads(human.read(".git/harness/s.json"))["run"]["pid"])


@needs_servers
def test_public_servers_under_each_mode(human, home, model, sandbox):  # noqa: F811
    servers = {
        "demo": {"command": EVERYTHING, "env": {"TOKEN": "${TOKEN}"}, "tools": ["get-*", "echo"]},
        "files": {"command": FILESYSTEM, "args": [str(human.path)], "disabled_tools": ["move_file"]},
    }
    servers["demo"]["read_only"] = {"echo": False}
    commands = [{"name": "touch", "command": "touch touched", "read_only": True}]
    make_toolkit(home, {".mcp.json": {"mcpServers": servers}, "tools.json": commands}, SOURCES)
    worktree, real = human / ".harness/worktrees/s", human.as_process()
    reads = [call(f"demo__get-{name}") for name in ("env", "tiny-image", "roots-list")]
    model.will(reply(*reads, call("touch")), Answer(400, {"error": "no images"}), reply("Read."))

    real.gz(*NEW, "--mode", "readonly", "--sandbox", "repo")

    assert "files__read_text_file" in model.offered
    assert not {"files__write_file", "demo__echo", "demo__gzip-file-as-resource"} & set(model.offered)
    env, image, roots, touched = model.results
    assert json.loads(env)["TOKEN"] == "[masked TOKEN]" and "GZ_IA_AGENT_MODEL" not in env
    assert "[image: image/png]" in image and worktree.as_uri() in roots
    shown = model.requests[-2].body["messages"][-1]["content"][1]["image_url"]["url"]
    assert shown.startswith("data:image/png;base64,iVBOR")
    assert "Read-only file system" in touched and not (home / "asked").exists()

    writes = [call("files__write_file", path=str(worktree / name), content="x") for name in ("no", "yes")]
    model.will(reply(*writes, call("demo__echo", message="hi"), call("demo__get-sum", a="x")), reply("Done."))
    human.gz(
        "session", "resume", "s", "--mode", "supervised", "--allow", "tool:demo__e*", "-p", "on", "--detach"
    )
    for answer in ("deny", "allow"):
        (asked,) = eventually(lambda: human.json("approval", "list")["approvals"])
        assert (asked["tool"], asked["input"]["content"]) == ("files__write_file", "x")
        human.gz("approval", answer, asked["id"])
    human.gz("session", "wait", "s")

    denied, _, echoed, mistaken = model.results[4:]
    assert "denied" in denied and echoed == "Echo: hi" and mistaken.startswith("error (failed)")
    assert human.changed("s") == {"yes": "added"} and "files__move_file" not in model.offered
    assert not human.events("s", "tool.health")


def test_what_fails_is_named_and_stops_nothing_else(human, home, model):  # noqa: F811
    with Server() as web:
        web.answer = lambda request: Answer(401, "no")
        servers = {
            "odd": {**ODD_SERVER, "env": {"TOKEN": "${OTHER}"}},
            "plain": {**ODD_SERVER, "env": {"LEVEL": "${LEVEL:-info}"}, "tool_timeout_sec": 2},
            "missing": {"command": "no-such-program"},
            "exits": {"command": "sh", "args": ["-c", "echo bad flag >&2; exit 3"]},
            "silent": {"command": "sleep", "args": [600], "startup_timeout_sec": 1},
            "login": {"url": f"{web.url}/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}},
            "down": {"url": "http://127.0.0.1:9/${TOKEN}"},
            "blank": {"url": ""},
            "theirs": {"command": "sh", "args": ["${workspaceFolder}/serve.sh"], "env": {"T": "${TOKEN}"}},
            "loads": {**ODD_SERVER, "env": {"T": "${TOKEN}", "PYTHONPATH": "${workspaceFolder}/src"}},
        }
        commands = [
            {"name": "fails", "command": "echo out; echo $T >&2; exit 2", "env": {"T": "${TOKEN}"}},
            {"name": "session_log", "command": "true"},
        ]
        scripts = {"tools/repeat.sh": "#!/bin/sh\r\ncat", "tools/look.sh": "pwd; env"}
        toolkit = make_toolkit(
            home, {".mcp.json": servers, "tools.json": commands, **ODD, **scripts}, SOURCES
        )
        tools = ["odd__crash", "odd__where", "plain__hang", "plain__where", "fails", "look"]
        calls = [*map(call, tools), call("repeat", text="é $(x)"), call("run_command", command="env")]
        model.will(reply(*calls, *(call("odd__crash") for _ in range(4))), reply("Done."))

        printed = human.as_process().gz(*NEW, "--mode", "autonomous", "--sandbox", "off")

    worktree = str(human / ".harness/worktrees/s")
    crashed, restarted, hung, plain, failed, looked, repeated, agents, *_, dead = model.results
    assert "odd of the toolkit kit failed: it exited with 1: it broke with [masked OTHER]" in crashed
    assert "did not answer within 2 s" in hung and "odd__crash is DEAD" in dead
    assert (restarted, plain) == (str(toolkit), worktree)
    assert failed == "error (failed): fails exited with 2\nout\n[masked TOKEN]"
    assert json.loads(looked)["output"].startswith(worktree) and json.loads(repeated) == {"text": "é $(x)"}
    assert "PLAIN=" not in looked + agents and "GZ_IA_PORT=" in looked
    assert max(map(len, model.offered)) == 55
    assert web.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    for name, why in {
        "missing": "its program no-such-program was not found",
        "exits": "it exited with 3: bad flag",
        "silent": "it did not answer within 1 s",
        "login": "it refused with HTTP 401",
        "down": "All connection attempts failed",
        "blank": "its url is empty",
        "loads": "it gets a secret, so it may not run in or from the worktree",
        "theirs": "it gets a secret, so it may not run in or from the worktree",
    }.items():
        assert f"the server {name} of the toolkit kit did not start: {why}" in notes(human)
    assert "already a tool named session_log" in notes(human) and "no-such-program" in printed.stderr
    for part in ("0123456789", OTHER):
        assert part not in str([request.body for request in model.requests]) + printed.stdout + printed.stderr
        assert not files_holding(part, home, human.path)


@pytest.mark.parametrize("ending", ["stopped while it starts", "killed"])
def test_no_server_outlives_its_run(human, home, model, ending):  # noqa: F811
    starting = {"command": "sh", "args": ["-c", "setsid sleep 600 & wait"], "startup_timeout_sec": 600}
    make_toolkit(home, {".mcp.json": {"odd": ODD_SERVER if ending == "killed" else starting}, **ODD})
    model.will(HANG)
    human.gz(*NEW, "--mode", "autonomous", "--sandbox", "off", "--queue")
    eventually(lambda: json.loads(human.read(".git/harness/s.json"))["run"])
    parent = supervisor(human)
    eventually(lambda: any(child.name() == "sleep" for child in alive(parent.children(recursive=True))))
    processes = parent.children(recursive=True)

    parent.kill() if ending == "killed" else human.gz("session", "stop", "s")

    eventually(lambda: not alive(processes), lambda: f"the end of {alive(processes)}")
    assert eventually(lambda: human.state("s") == ("lost" if ending == "killed" else "stopped"))


def test_a_queued_run_gets_secrets_fetched_at_submission_and_needs_no_sdk(human, home, model, monkeypatch):  # noqa: F811
    env = {"A": "${TOKEN}", "B": "${OTHER}"}
    commands = [{"name": "measure", "command": "echo ${#A} ${#B} $PWD", "env": env}]
    toolkit = make_toolkit(home, {"tools.json": commands}, SOURCES)
    human.write("build/mcp.py", "raise SystemExit('the SDK was loaded')")
    monkeypatch.setenv("PYTHONPATH", str(human / "build"))
    model.will(reply(call("measure"), call("run_command", command="env")), reply("Done."))

    human.gz(*NEW, "--mode", "autonomous", "--queue")
    human.gz("session", "wait", "s")

    assert json.loads(model.results[0]) == {"output": f"{len(SECRET)} {len(OTHER)} {toolkit}"}
    assert "PLAIN=" not in model.results[1] and "SDK" not in notes(human)
    assert (home / "asked").read_text() == "\n"
    assert not files_holding("0123456789", home, human.path) + files_holding(OTHER, home, human.path)


def test_a_secret_that_cannot_be_had_refuses_the_run_before_anything_is_made(human, home):
    in_env, in_args = {"command": "x", "env": {"T": "${TOKEN}"}}, {"command": "x", "args": ["--key=${TOKEN}"]}
    for server, source, expected in [
        (in_env, 'TOKNE = { env = "PLAIN" }', "x of the toolkit kit needs the secret TOKEN, which your"),
        (in_env, 'TOKEN = { env = "UNSET" }', "the secret TOKEN, but the variable UNSET is not set"),
        (in_env, 'TOKEN = { command = ["no-op"] }', "the secret TOKEN, but no-op could not be started"),
        (in_env, 'TOKEN = { command = ["true"] }', "the secret TOKEN, but true printed nothing"),
        (in_env, 'TOKEN = { command = ["sh", "-c", "echo $PLAIN; echo locked >&2; exit 2"] }', "2: locked"),
        (in_env, 'TOKEN = "swordfish"', "line 2: secrets.TOKEN: gz-ia stores no value"),
        (in_env, "TOKEN = {}", "line 2: secrets.TOKEN: it should have either env or command"),
        (in_args, 'TOKEN = { env = "PLAIN" }', "has the secret TOKEN on its command line"),
    ]:
        make_toolkit(home, {".mcp.json": {"x": server}}, source)
        for how in ("--detach", "--queue"):
            error = human.error(*NEW, how, code=None)
            assert expected in error["message"] and "swordfish" not in str(error)
    assert not (human / ".git/harness/s.json").exists() and human.git("branch", "--list", "harness/*") == ""

    make_toolkit(home, {}, SOURCES)
    other, token = human.json("secret", "list")["secrets"]
    assert token == {"name": "TOKEN", "source": "env", "env": "PLAIN", "command": None, "set": True}
    assert other["source"] == "command" and not (home / "asked").exists()
    assert human.gz("secret", "list").stdout.splitlines()[-1].split() == ["TOKEN", "env", "PLAIN"]
    human.write(".harness/config.toml", f"[secrets]\n{SOURCES}")
    assert "a repository may not say" in human.error(*NEW, code=2)["message"]
