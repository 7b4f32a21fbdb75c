"""The container back end, against real rootless podman."""

import json
import os
import subprocess

import pytest

from harness.core.errors import HarnessError
from harness.hosts.backend import Status
from harness.hosts.container import Container
from harness.project.settings import HostSettings
from tests.hosts.namespaces import CHECKOUT
from tests.hosts.words import WORDS

pytestmark = pytest.mark.slow


def backend(image, **settings):
    return Container("jail", HostSettings(image=image, **settings))


def run(host, *args, stdin=b"", **options):
    return subprocess.run(host.command("p", args, **options), input=stdin, capture_output=True)


def refusal(action, *args):
    with pytest.raises(HarnessError) as raised:
        action(*args)
    return raised.value


def test_words_streams_and_exit_codes_pass_unchanged(jail):
    host = backend(jail.image)
    host.create("p", "project")
    words = WORDS[:-1]  # an engine takes only UTF-8
    echo = "import json, sys; print(json.dumps(sys.argv[1:]))"
    assert json.loads(run(host, "python3", "-c", echo, *words).stdout) == words
    data = bytes(range(256)) + b"\x10\x11" * 5000
    result = run(host, "sh", "-c", "cat; echo oh >&2; exit 7", stdin=data)
    assert (result.returncode, result.stdout, result.stderr) == (7, data, b"oh\n")
    assert run(host, "test", "-t", "1", terminal=True).returncode == 0


def test_the_image_has_its_programs_and_the_container_nothing_of_the_users(jail, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://me:secret@127.0.0.1:9")
    monkeypatch.setenv("MODEL_KEY", "secret")
    host = backend(jail.image, args=["--env", "NAMED=yes"])
    host.create("p", "project")
    assert jail.podman("info", "--format={{.Host.Security.Rootless}}").stdout == "true\n"
    assert json.loads(jail.podman("inspect", "p").stdout)[0]["Mounts"] == []
    look = "env; cat /proc/1/environ /proc/1/comm; id; touch ~/mine; git version; tmux -V; gz-ia --version"
    seen = run(host, "sh", "-ec", f"{look}; claude --version").stdout.decode()
    assert "secret" not in seen
    for text in ("NAMED=yes", "podman-init", "uid=1000(agent)", "gz-ia ", "(Claude Code)"):
        assert text in seen
    source = run(host, "sh", "-c", "cat /opt/gz-ia/lib/*/site-packages/harness/hosts/container.py").stdout
    assert source == (CHECKOUT / "harness/hosts/container.py").read_bytes()


def test_a_stopped_container_keeps_its_work_until_it_is_deleted(jail):
    host = backend(jail.image, args=["--rm"])
    assert host.status("p") == Status("gone")
    host.create("p", "project")
    host.create("p", "project")
    host.create("p2", "project2")
    run(host, "sh", "-c", "echo work >file")
    jail.podman("stop", "p")
    assert host.status("p") == Status("waiting", "its container is exited")
    assert host.places("project") == ["p"]
    host.create("p", "project")
    assert host.status("p") == Status("ready")
    assert run(host, "cat", "file").stdout == b"work\n"
    host.delete("p")
    host.delete("p")
    assert host.status("p") == Status("gone")
    assert jail.containers() == ["p2"]


def test_each_failure_has_its_kind_and_a_next_step(jail, monkeypatch):
    missing = refusal(backend("absent").create, "p", "project")
    assert missing.kind == "host"
    assert "podman build -t absent -f Containerfile ." in missing.hints[0]
    wrong = refusal(backend(jail.image, args=["--nonsense"]).create, "p", "project")
    assert (wrong.kind, "--nonsense" in wrong.message) == ("host", True)
    assert jail.containers() == []

    monkeypatch.setenv("CONTAINER_HOST", f"unix://{os.environ['TMPDIR']}/stopped.sock")
    assert refusal(backend(jail.image).status, "p").kind == "unreachable"
    monkeypatch.delenv("CONTAINER_HOST")


def test_podman_is_preferred_and_a_missing_engine_is_named(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(repo / "bin"))
    assert refusal(backend("image", engine="docker").status, "p").kind == "not_installed"
    for engine in ("docker", "podman"):
        repo.script(f"bin/{engine}", "")
        assert backend("image").command("p", ["true"])[0] == engine
