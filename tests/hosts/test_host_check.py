"""`host list` and `host check`."""

import subprocess

import pytest

from tests.hosts.namespaces import AGENTS
from tests.hosts.sshd import add_host
from tests.support import Checkout

HOSTS = """
[hosts.far]
ssh = "me@far"
env = ["ANTHROPIC_*"]
include = [".env"]

[hosts.fleet]
kubernetes = { image = "dev", namespace = "agents" }
"""


def findings(result):
    return [(each["status"], each["name"]) for each in result["checks"]]


def finding(result, name):
    return next(each for each in result["checks"] if each["name"] == name)


def test_hosts_are_listed_without_being_contacted(human, home, tmp_path, monkeypatch):
    assert human.json("host", "list") == {"hosts": []}
    add_host(home, HOSTS)
    for program in ("ssh", "kubectl"):
        Checkout(tmp_path).script(f"spies/{program}", f"touch {tmp_path}/contacted")
    monkeypatch.setenv("PATH", str(tmp_path / "spies"), prepend=":")
    human.gz("new", "--host", "far", "--name", "s", "--driver", "shell", "--no-start")

    assert [" ".join(line.split()) for line in human.gz("host", "list").stdout.splitlines()[1:]] == [
        "far ssh me@far ANTHROPIC_*, .env s",
        "fleet kubernetes dev in (current)/agents - -",
    ]
    assert "HOST" in human.gz("list").stdout and "far" in human.gz("show", "s").stdout
    assert "far, fleet; not contacted" in human.gz("doctor").stdout
    assert human.error("host", "check", "fra", code=2)["kind"] == "unknown_host"
    assert not (tmp_path / "contacted").exists()


@pytest.mark.slow
def test_a_hosts_name_is_completed(repo, home):
    add_host(home, HOSTS)
    words = {"COMP_WORDS": "gz-ia new --host fl", "COMP_CWORD": "3", "_GZ_IA_COMPLETE": "complete_bash"}
    assert repo.gz(env=words).stdout.split() == ["fleet"]


@pytest.mark.slow
@pytest.mark.linux
def test_a_check_goes_there_and_back_and_leaves_nothing(repo, box, home, tmp_path):
    box.home.write(".profile", box.home.read(".profile").replace(f":{AGENTS}", ""))  # they are slow to start
    box.home.write(".config/gz-ia/config.toml", "max_running = 7\n")
    user_file = Checkout(home / ".config/gz-ia")
    personal = f'setup = ["false"]\n[notify]\ncommand = "touch {tmp_path}/notified"\n'
    user_file.write("config.toml", personal + user_file.read("config.toml") + 'env = ["SET", "UNSET"]\n')
    outside = Checkout(tmp_path / "outside")
    outside.path.mkdir()

    result = repo.json(
        "-C", outside.path, "host", "check", "box", env={"SET": "1", "TMPDIR": str(outside.path)}
    )
    assert result["ok"] and ("ok", "session") in findings(result)
    assert findings(result)[-2:] == [("ok", "env"), ("note", "env")]
    assert "runs 7 queued" in finding(result, "queue")["message"]
    assert not list(box.home.path.glob(".local/share/gz-ia/hosted/*"))
    assert not list(outside.path.iterdir()) and not (tmp_path / "notified").exists()

    (box.home / ".local/bin/gz-ia").unlink()
    box.export({"PATH": "/nowhere"})
    assert "install gz-ia" in finding(repo.json("host", "check", "box", code=1), "gz-ia")["hints"][0]

    box.near.end("ssh")
    (box.home / ".ssh/authorized_keys").unlink()
    refused = finding(repo.json("host", "check", "box", code=1), "reach")
    assert "refused" in refused["message"] and "ssh-copy-id" in refused["hints"][0]


@pytest.mark.slow
@pytest.mark.linux
def test_a_check_deletes_its_container(repo, jail):
    result = repo.json("host", "check", "jail")
    assert ("ok", "session") in findings(result)
    assert subprocess.run(["podman", "ps", "-aq"], capture_output=True, check=True).stdout == b""
