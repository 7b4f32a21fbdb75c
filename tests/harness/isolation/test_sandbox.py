"""What the sandbox makes read-only, what it hides, and what it leaves as it is."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness.core.errors import HarnessError
from harness.isolation.bubblewrap import choose_sandbox
from harness.sessions.socket_folder import make_socket_folder, remove_socket_folder, runtime_dir
from tests.support import eventually

READ_ONLY = "Read-only file system"


@pytest.fixture
def broken_bubblewrap(script, tmp_path, monkeypatch):
    script(
        tmp_path / "bin/bwrap",
        "echo 'bwrap: No permissions to create a namespace' >&2; echo more >&2; exit 1",
    )
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("setting", "mode", "required", "expected"),
    [
        ("auto", "readonly", False, "repo"),
        ("auto", "autonomous", False, "repo"),
        ("auto", "supervised", False, "off"),
        ("auto", "supervised", True, "repo"),
        ("repo", "supervised", False, "repo"),
        ("off", "autonomous", False, "off"),
    ],
)
def test_which_sandbox_a_run_gets(bubblewrap, setting, mode, required, expected):
    assert choose_sandbox(setting, mode, required=required) == (expected, None)


def test_auto_goes_without_and_says_why_in_one_line(broken_bubblewrap, monkeypatch, tmp_path):
    sandbox, notice = choose_sandbox("auto", "autonomous", required=False)
    assert sandbox == "off"
    assert "\n" not in notice
    assert ("No permissions" if sys.platform == "linux" else "only on Linux") in notice
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "linux")
    assert "not installed" in choose_sandbox("auto", "readonly", required=False)[1]


@pytest.mark.parametrize(("setting", "required"), [("repo", False), ("auto", True), ("off", True)])
def test_a_sandbox_that_is_needed_and_cannot_be_had_is_refused(broken_bubblewrap, setting, required):
    with pytest.raises(HarnessError) as refusal:
        choose_sandbox(setting, "readonly", required=required)
    assert refusal.value.hints


@pytest.mark.linux
def test_what_is_read_only(repo, begin, home, tmp_path):
    repo.git("worktree", "add", "-q", tmp_path / "second")
    repo.git("config", "core.hooksPath", home / "hooks")
    (home / "hooks").mkdir()
    run = begin()
    for path in (
        repo / "app.txt",
        repo / ".harness/config.toml",
        repo / ".git/harness/one.json",
        repo / ".git/harness/one.events.jsonl",
        repo / ".git/harness/one.d/containment/guards/config",
        repo / ".git/harness/one.d/containment/shared/worktrees/one/HEAD",
        repo / ".git/hooks/pre-commit",
        run.worktree / ".git",
        tmp_path / "second/app.txt",
        home / ".config/gz-ia/config.toml",
        home / ".local/state/gz-ia/events.jsonl",
        home / ".gitconfig",
        home / ".config/git/config",
        home / "hooks/pre-commit",
    ):
        assert READ_ONLY in run.refused(f"echo x >> {path}"), path


@pytest.mark.linux
def test_a_protected_folder_cannot_be_swapped_unmounted_or_linked_out(repo, begin, home, tmp_path):
    run = begin()
    for folder in (repo.path, tmp_path, home / ".config", home / ".local", run.worktree / ".git"):
        assert "busy" in run.refused(f"mv {folder} {folder}.moved"), folder
    run.refused(f"ln {repo / 'app.txt'} ~/link")
    run.refused(f"umount -l {repo.path}")
    run.refused(f"mount -o remount,bind,rw {repo.path}")
    for root in ("/proc/self/root", runtime_dir() / "machine"):
        assert READ_ONLY in run.refused(f"echo x >> {root}{repo / 'app.txt'}")


@pytest.mark.parametrize("folder", [".harness/worktrees", "~/trees/{repo}"])
@pytest.mark.linux
def test_a_session_created_later_is_read_only(repo, begin, home, folder):
    begin("off").finish()
    (home / ".config/gz-ia").mkdir(parents=True)
    (home / "dotfile.toml").write_text(f'worktrees = "{folder}"\n')
    (home / ".config/gz-ia/config.toml").symlink_to(home / "dotfile.toml")
    run = begin()
    assert READ_ONLY in run.refused("echo x >> ~/dotfile.toml")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(**run.command('echo ready; read path; echo x >> "$path"'), **pipes) as agent:
        assert agent.stdout.readline() == "ready\n"
        later = begin("off", name="later").worktree
        assert READ_ONLY in agent.communicate(f"{later / 'app.txt'}\n")[1]


@pytest.mark.linux
def test_a_worktree_outside_the_repository_is_writable(repo, begin, home):
    (home / ".config/gz-ia").mkdir(parents=True)
    (home / ".config/gz-ia/config.toml").write_text('worktrees = "~"\n')
    sibling = begin("off", name="two").worktree
    run = begin()
    run.sh("echo x > a; git add a; git commit -qm a; touch ~/still-writable")
    assert READ_ONLY in run.refused(f"touch {sibling / 'a'}")
    assert run.finish() == []
    assert repo.git("show", "harness/one:a") == "x"


@pytest.mark.linux
def test_readonly_mode_can_read_and_change_nothing(repo, begin):
    run = begin(mode="readonly")
    assert run.sh("git status --porcelain; git log --format=%s; touch ~/cache") == "Start"
    for command in ("touch new", "git commit --allow-empty -m x", "git rm --cached app.txt"):
        assert READ_ONLY in run.refused(command)
    assert run.finish() == []


@pytest.mark.linux
def test_the_rest_of_the_machine_works_as_usual(begin, home):
    run = begin()
    with socket.create_server(("127.0.0.1", 0)) as server:
        send = f"import socket; socket.create_connection({server.getsockname()}).send(b'hello')"
        run.sh(f"""{sys.executable} -c "{send}"
            mkdir -p ~/.cache ~/.config/tool ~/.local/share; echo login > ~/.config/tool/token
            ln ~/.config/tool/token ~/.local/share/token; echo x > "$TMPDIR/x"; df >/dev/null""")
        with server.accept()[0] as connection:
            assert connection.recv(5) == b"hello"
    assert (home / ".local/share/token").read_text() == "login\n"
    assert Path(os.environ["TMPDIR"], "x").exists()


@pytest.mark.linux
def test_another_sandbox_can_nest_inside(begin):
    """An agent may have one of its own. For root, it is also like an unprivileged container."""
    probe = "from harness.isolation.bubblewrap import sandbox_problem; print(sandbox_problem())"
    assert begin().sh(f"{sys.executable} -c '{probe}'") == "None"


@pytest.mark.linux
def test_signals_and_exit_codes_are_the_agents_own(begin):
    run = begin()
    ignored = run.sh("grep SigIgn /proc/self/status").split()[1]
    assert int(ignored, 16) & 0b101_0000_0000_0111 == 0  # HUP, INT, QUIT, PIPE and TERM
    assert run.attempt("exit 7").returncode == 7


@pytest.mark.linux
def test_no_process_outside_can_be_seen_or_signalled(begin):
    assert "No such process" in begin().refused(f"kill -0 {os.getpid()}")


@pytest.mark.linux
def test_the_humans_terminals_are_hidden_and_new_ones_can_be_made(begin):
    ours, theirs = os.openpty()
    try:
        begin().sh(f"test ! -e {os.ttyname(theirs)}; {sys.executable} -c 'import os; os.openpty()'")
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.linux
def test_the_sockets_of_other_runs_are_hidden(begin):
    other = make_socket_folder()
    try:
        [own] = begin().sh(f"find {other.parent} -type f").split("\n")
        assert Path(own).name == "run.sock"
        begin().sh(f"test ! -e {other}")
    finally:
        remove_socket_folder(other)


def test_no_tmux_pane_can_be_typed_into(begin, sandbox, terminal, tmp_path, monkeypatch):
    monkeypatch.setenv("TMUX_TMPDIR", os.environ["TMPDIR"])
    terminal.socket = f"{os.environ['TMPDIR']}/outside-the-usual-folder"
    terminal.start(tmp_path, "cat")
    run = begin(sandbox)
    default = ["tmux", "-f", os.devnull]
    subprocess.run([*default, "new-session", "-d", "cat"], check=True)
    try:
        for server in ("", f"-S {terminal.socket}"):
            assert (run.attempt(f"tmux {server} send-keys typed").returncode == 0) == (sandbox == "off")
    finally:
        subprocess.run([*default, "kill-server"], check=True)
    terminal.press("human")
    eventually(lambda: "human" in terminal.screen)
    assert ("typed" in terminal.screen) == (sandbox == "off")
