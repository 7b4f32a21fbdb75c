"""Sessions in containers of real rootless podman, from `new` to `prune`."""

import json
import os
import subprocess

import pytest

from harness.project.repository import find_repository
from harness.sessions.records import editing
from tests.agents.clis import Claude
from tests.hosts.test_journey import finish
from tests.hosts.test_journey import start as start_on
from tests.support import GZ_IA, InProcess, eventually

pytestmark = [pytest.mark.slow, pytest.mark.linux]

UNTIL_GO = "while [ ! -e /tmp/go ]; do sleep 0.1; done"
PROCESSES = r"cat /proc/[0-9]*/cmdline | tr '\0' ' '"


@pytest.fixture
def human(repo):
    """The same repository, for the commands that need no Python of their own."""
    return InProcess(repo.path)


def start(repo, name, script, *flags, **options):
    return start_on(repo, name, script, *flags, host="jail", **options)


def record(repo, name):
    """Read with no command, which is slow, and would start a follower."""
    return json.loads(repo.read(f".git/harness/{name}.json"))


def place(repo, name):
    return record(repo, name)["placement"]["place"]


def configure_host(home, text):
    with (home / ".config/gz-ia/config.toml").open("a") as file:
        file.write(text)


def test_work_is_done_inside_and_nothing_of_the_users_is_there(repo, human, jail, home, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "private")
    (home / "diary").write_text("private")
    repo.write(".env", "private")
    repo.commit("Copy it locally", {".worktreeinclude": ".env\n"})
    repo.configure('setup = ["mkdir build; id -un > build/by"]\ncheck = ["test $(id -un) = agent"]\n')
    look = f"env; cat .env {home}/diary {repo.path}/.env; grep -r pr.vate ~ --include=.env --include=diary"
    work = "echo one > kept; git add kept; git commit -qm Keep; cat build/by > loose"
    start(repo, "s", f"({look}) 2>&-; {work}; echo done")
    assert finish(human, "s")["state"] == "finished"
    log = human.gz("logs", "s", "--json").stdout
    assert "GZ_IA_SESSION=s" in log and "private" not in log
    assert "+agent" in human.gz("diff", "s").stdout

    repo.commit("Move on", {"newer": "newer\n"})
    human.gz("sync", "s")
    result = repo.gz("exec", "s", "--", "sh", "-c", "cat newer; echo two > second; exit 7", code=7)
    assert result.stdout == "newer\n"
    assert human.get("s", code=1)["error"]["kind"] == "changed_since_review"
    human.get("s", "--latest")
    assert [repo.read(name) for name in ("kept", "loose", "second")] == ["one\n", "agent\n", "two\n"]
    assert [event["data"]["ok"] for event in repo.events("s", "check")] == [True]
    human.gz("rm", "s")
    assert jail.containers() == []


def test_a_real_agent_keeps_its_conversation_and_its_files_in_a_new_container(
    repo, human, jail, jail_model, home, monkeypatch
):
    claude = Claude(home, repo.path, jail_model.url)
    for name, value in claude.environment().items():
        monkeypatch.setenv(name, value)
    configure_host(home, 'env = ["ANTHROPIC_*", "CLAUDE_CODE_*"]\n')
    jail_model.will(claude.shell("echo mine > .env; echo work > work"), "The word is quince.")
    repo.gz(
        "new", "--host", "jail", "--name", "s", "--driver", "claude", "-d", "--headless", "-p", "Go $(on)"
    )
    (request,) = eventually(lambda: human.json("approval", "list")["approvals"])
    assert human.changed("s") == {}
    human.gz("approval", "allow", request["id"])
    finish(human, "s")
    first = jail.containers()
    human.gz("rm", "--force", "s")
    assert jail.containers() == []

    human.gz("restore", "s")
    jail_model.will(
        read := claude.read(".env"), claude.write("more", "no"), claude.shell("touch more"), "Read."
    )
    said = repo.gz("resume", "s", "--mode", "readonly", "--headless", "-p", "Again").stderr
    assert "no sandbox can start in its container, so readonly mode rests on" in said
    assert jail_model.heard("Go $(on)") and jail_model.heard("quince") and "mine" in jail_model.result(read)
    assert human.changed("s") == {"work": "added"} and jail.containers() != first


def test_what_needs_a_sandbox_is_refused_with_what_works_there(repo, human, jail, home):
    path = home / ".config/gz-ia/config.toml"
    path.write_text(f'sandbox = "strict"\n{path.read_text()}')
    repo.configure('check = ["test $(wc -l < rounds) = 2"]\n')
    strict = start(repo, "s", "true", code=1)["error"]
    assert strict["message"].endswith('sandbox = "strict", but no sandbox can start in its container')
    assert [hint.rpartition(": ")[2] for hint in strict["hints"]] == ["--sandbox auto"]
    assert jail.containers() == [] and human.json("list", "--all")["sessions"] == []

    start(repo, "s", "echo >> rounds", "--sandbox", "auto", "--until-check")
    assert finish(human, "s")["state"] == "finished"
    assert [event["data"]["ok"] for event in repo.events("s", "check")] == [False, True]
    assert not repo.events("s", "note")
    readonly = repo.error("resume", "s", "--mode", "readonly", "--headless", "--", "true")
    assert readonly["hints"] == ["choose another --driver or --mode"]


def test_a_batch_takes_turns_and_a_stopped_or_deleted_container_says_so(repo, human, jail, home):
    path = home / ".config/gz-ia/config.toml"
    path.write_text(f"max_running = 1\n{path.read_text()}")
    repo.write("tasks.md", "- first\n- second\n")
    run = ("--host", "jail", "--driver", "shell", "--mode", "autonomous")
    batch = repo.json("batch", "tasks.md", *run, "--", "sh", "-c", f"cat > early; {UNTIL_GO}")
    first, second = (session["id"] for session in batch["sessions"])
    eventually(lambda: record(repo, first)["state"] == "running")
    assert (record(repo, second)["state"], jail.containers()) == ("queued", [place(repo, first)])

    jail.podman(
        "exec", place(repo, first), "sh", "-c", "cd ~/.local/share/gz-ia/hosted/*/.harness/w*/*; >late"
    )
    jail.podman("stop", "--time=0", place(repo, first))
    assert finish(human, first, code=4)["state"] == "lost"
    assert human.changed(first) == {"early": "added", "late": "added"}

    eventually(lambda: (repo / ".harness/worktrees" / second / "early").exists())
    jail.podman("rm", "--force", "--time=0", place(repo, second))
    reason = finish(human, second, code=4)["reason"]
    assert reason.startswith("its container on jail was deleted") and reason.endswith("is checkpoint 1")
    human.get(second)
    assert repo.read("early").strip() == "second"
    jail.podman("rm", "--force", "--time=0", place(repo, first))
    assert "was deleted, so only what had been fetched" in human.gz("rm", "--force", first).stderr


def test_another_engine_is_not_taken_for_a_deletion_and_prune_finds_leftovers(repo, human, jail, tmp_path):
    def engine(body):
        repo.script(tmp_path / "other/podman", body)
        return {"PATH": f"{tmp_path / 'other'}:{os.environ['PATH']}"}

    real = tmp_path / "jail-bin/podman"
    start(repo, "s", "echo work > work")
    finish(human, "s")
    other = engine(f'exec {real} --root=home/other --runroot=tmp/other --tmpdir=tmp/other-tmp "$@"')
    error = repo.error("resume", "s", "--headless", "--", "true", env=other)
    assert error["kind"] == "host_moved" and "home/other" in error["message"]
    assert human.json("prune", "--yes")["actions"] == [] and jail.containers() == [place(repo, "s")]

    # Each is killed just as the engine is asked to act, and leaves a session that has its container.
    new = ["new", "--host", "jail", "--name", "t", "--driver", "shell", "-d", "--headless", "--", "id"]
    for step, command in {"rm": ["rm", "--force", "s"], "start": new}.items():
        killing = engine(f'[ "$1" = {step} ] && kill -9 $PPID && exit; exec {real} "$@"')
        assert subprocess.run([GZ_IA, *command], cwd=repo.path, env=os.environ | killing).returncode == -9
    assert sorted(jail.containers()) == (left := sorted(place(repo, name) for name in "st"))
    assert "gz-ia session prune" in human.gz("rm", "--force", "s", "t", env=engine("exit 125")).stderr
    assert [each["session"] for each in human.json("prune", "--yes")["actions"]] == left
    assert jail.containers() == []
    human.gz("restore", "s")
    assert human.changed("s") == {"work": "added"}


def test_a_pod_goes_only_once_all_its_work_is_here(repo, human, jail):
    """A container plays the pod, since CI has no kubelet."""
    repo.configure("max_file_mb = 0.001\n")
    start(repo, "s", f"head -c 5000 /dev/zero > big; {UNTIL_GO}")
    with editing(find_repository(repo.path), "s") as stored:
        stored.there.temporary = True
    jail.podman("exec", place(repo, "s"), "touch", "/tmp/go")
    stays = finish(human, "s")["warnings"][-1]
    assert stays.startswith("its pod stays on jail") and "gz-ia session exec s" in stays

    # No gz-ia outlives its connection there, or they would fill the pod's memory.
    eventually(
        lambda: "host serve" not in jail.podman("exec", place(repo, "s"), "sh", "-c", PROCESSES).stdout
    )
    repo.gz("exec", "s", "--", "sh", "-c", "mv big .env; echo work > work")
    eventually(lambda: not record(repo, "s").get("placement"))
    assert jail.containers() == [] and human.changed("s") == {"work": "added"}
    assert human.json("show", "s")["warnings"] == []
    assert repo.gz("exec", "s", "--", "wc", "-c", ".env").stdout == "5000 .env\n"
