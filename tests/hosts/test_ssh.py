"""The SSH back end, against a real sshd."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from harness.core.errors import HarnessError
from harness.hosts.ssh import Ssh, explain
from harness.project.settings import HostSettings
from tests.hosts.namespaces import ENGINES
from tests.hosts.sshd import SSH_CONFIG
from tests.hosts.words import WORDS

pytestmark = [pytest.mark.slow, pytest.mark.linux]
SHELLS = {"sh": "/bin/sh", "bash": "/bin/bash", "tcsh": ENGINES / "debian/bin/tcsh"}


def backend(destination="box"):
    return Ssh("box", HostSettings(ssh=destination))


def run(*args, stdin=b"", **options):
    return subprocess.run(backend().command("p", args, **options), input=stdin, capture_output=True)


@pytest.mark.parametrize("box", SHELLS.values(), ids=SHELLS.keys(), indirect=True)
def test_words_streams_and_exit_codes_pass_unchanged_whatever_the_shell(box):
    box.home.write(".profile", box.home.read(".profile") + "echo Welcome; echo Mail >&2; read answer\n")
    echo = "import json, sys; print(json.dumps(sys.argv[1:]))"
    assert json.loads(run(sys.executable, "-c", echo, *WORDS).stdout) == WORDS
    data = bytes(range(256)) + b"\n~.\n"
    result = run("sh", "-c", "cat; echo oh >&2; exit 7", stdin=data)
    assert (result.returncode, result.stdout, result.stderr) == (7, data, b"oh\n")


def test_programs_are_found_as_after_a_login(box):
    assert run("gz-ia", "--version").stdout.startswith(b"gz-ia ")
    assert run("sh", "-c", "command -v claude").returncode == 0
    box.home.write(".profile", "export KEY=far\n")
    box.home.script("my bin/tool", "echo $KEY")
    box.home.script(".local/bin/other", "echo found")
    assert run("~/my bin/tool").stdout == b"far\n"
    assert run("other").stdout == b"found\n"
    assert run("absent").returncode == 127


def test_the_far_machine_is_another_one(box, repo):
    assert run("sh", "-c", "id -un; pwd").stdout.decode() == f"far\n{box.home.path}\n"
    assert box.run("test", "-e", repo.path, check=False).returncode == 1
    assert box.run("bwrap", "--ro-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true").returncode == 0
    assert repo.json("session", "list") is not None


def test_commands_share_one_connection_and_get_a_terminal_only_if_they_ask(box):
    assert run("test", "-t", "0").returncode == 1
    assert run("test", "-t", "0", "-a", "-t", "1", terminal=True).returncode == 0
    assert run("sh", "-c", "kill -INT $$", terminal=True).returncode == 130
    assert run("true").returncode == 0
    assert box.connections == 1


def test_a_connection_that_the_user_opened_is_used(box, home):
    (home / ".ssh/config").write_text(f"{SSH_CONFIG}ControlPath {os.environ['TMPDIR']}/mine\n")
    subprocess.run(["ssh", "-fNM", "box"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    (home / ".ssh/id_ed25519").unlink()
    assert run("true").returncode == 0
    assert box.connections == 1


def test_the_users_settings_send_nothing_along(box, home, monkeypatch):
    agent = f"{os.environ['TMPDIR']}/agent"
    box.near.shell(f"ssh-agent -a {shlex.quote(agent)} >/dev/null")
    monkeypatch.setenv("SSH_AUTH_SOCK", agent)
    monkeypatch.setenv("MODEL_KEY", "secret")
    (home / ".ssh/config").write_text(
        f"{SSH_CONFIG}ForwardAgent yes\nSendEnv MODEL_*\nSetEnv TOKEN=secret LC_TIME=C\n"
        "RemoteForward 4000 127.0.0.1:4000\n"
    )
    look = "env; cat /proc/net/tcp"
    plain = subprocess.run(["ssh", "box", look], capture_output=True).stdout
    with (home / ".ssh/config").open("a") as file:
        file.write("RemoteCommand tmux\nRequestTTY force\nSessionType none\nStdinNull yes\nLogLevel DEBUG\n")
    ours = run("sh", "-c", f"{look}; cat", stdin=b"heard")
    for sent in (b"MODEL_KEY", b"TOKEN", b"SSH_AUTH_SOCK", b":0FA0 "):
        assert sent in plain
        assert sent not in ours.stdout
    assert b"LC_TIME=C\n" in ours.stdout
    assert (ours.stdout[-5:], ours.stderr) == (b"heard", b"")


def test_a_cut_link_ends_a_command_and_the_next_one_connects_again(box):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(backend().command("p", ["sh", "-c", "echo up; cat"]), **pipes) as process:
        assert process.stdout.readline() == b"up\n"
        box.cut()
        assert process.wait() == 255
    box.mend()
    assert run("true").returncode == 0
    box.cut(silently=False)
    with pytest.raises(HarnessError) as raised:
        backend().delete("p")
    assert raised.value.kind == "unreachable"
    box.mend()
    assert run("true").returncode == 0


def test_delete_removes_only_that_place(box):
    hosted = box.home / ".local/share/gz-ia/hosted"
    for place in ("p", "q"):
        box.home.write(f"{hosted}/{place}/cache/file", "").parent.chmod(0o500)
    backend().delete("p")
    backend().delete("p")
    assert os.listdir(hosted) == ["q"]


def test_the_usual_failures_have_a_next_step(box, home):
    def refusal(destination="box"):
        with pytest.raises(HarnessError) as raised:
            backend(destination).delete("p")
        return f"{raised.value.kind}: {raised.value.with_hints}"

    assert "ssh-copy-id" in refusal("stranger@box")
    assert refusal("ssh://box:2223").startswith("unreachable") and "sshd runs" in refusal("ssh://box:2223")
    assert "the host's name" in refusal("absent.invalid")
    known = home / ".ssh/known_hosts"
    known.write_text(f"{known.read_text().split()[0]} {(home / '.ssh/id_ed25519.pub').read_text()}")
    assert "key has changed" in refusal()
    known.unlink()
    assert refusal().startswith("host: ") and "accept the host's key" in refusal()
    (home / ".ssh/config").write_text("Nonsense yes\n")
    assert "ssh -G" in refusal()
    assert explain("Permission denied (publickey)", 1) == []
