"""Runs on a real terminal: in the foreground, and detached in a tmux server of their own."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import HarnessError
from harness.runs.io.escapes import TerminalModes
from harness.workflows import approve, control
from harness.workflows.send import send_message
from tests.harness.runs.driving import alive
from tests.support import GZ_IA, eventually

NEW = (GZ_IA, "session", "new", "--name", "s")
pytestmark = [pytest.mark.usefixtures("terminal"), pytest.mark.slow]


def expect_screen(runs, text):
    def screen():
        return control.read_screen(runs.repo, "s") or ""

    eventually(lambda: text in screen(), lambda: f"{text!r} on this screen:\n{screen()}")


def pane(terminal, *names):
    return terminal.tmux("display", "-p", " ".join(f"#{{{name}}}" for name in names)).split()


@pytest.mark.parametrize("box", ["off", "repo"])
def test_a_shell_gets_keys_its_size_and_ctrl_c(runs, repo, terminal, box, request):
    if box == "repo":
        request.getfixturevalue("sandbox")
    terminal.start(repo.path, *NEW, "--sandbox", box)
    terminal.expect("to end the run, type: exit")
    terminal.press("stty size < /dev/tty", "Enter")
    terminal.expect("40 120")
    terminal.press("""sh -c 'trap "stty size" WINCH; sleep 600 & wait'; sleep 600""", "Enter")
    first = [process for process in runs.sleepers(1) if process.name() == "sleep"]
    terminal.tmux("resize-window", "-x", 100, "-y", 30)
    terminal.expect("30 100")
    (second,) = [
        process for process in runs.sleepers(2) if process.name() == "sleep" and process not in first
    ]
    terminal.press("C-c")
    eventually(lambda: not alive([second]))
    terminal.press("echo done > made; exit", "Enter")
    terminal.expect("[exit 0]")
    assert "session s finished: 1 file changed" in terminal.screen
    assert not alive(first)


@pytest.mark.parametrize(
    "script", ['"$@" <>/dev/tty >&0 2>&0', '"$@" --detach; "$1" session attach s </dev/tty']
)
def test_keys_arrive_from_dev_tty(runs, repo, terminal, script):
    terminal.start(repo.path, "sh", "-c", script, "sh", *NEW, "--driver", "scripted")
    terminal.expect("chat ready")
    terminal.press("k")
    terminal.expect("> 1 bytes")


def test_the_terminal_is_restored_after_an_agent_that_could_not_tidy_up(runs, repo, terminal):
    script = 'stty -g > ~/before; "$@"; code=$?; stty -g > ~/after; exit $code'
    terminal.start(repo.path, "sh", "-c", script, "sh", *NEW, "--driver", "scripted")
    terminal.expect("chat ready")
    assert pane(terminal, "alternate_on", "mouse_any_flag") == ["1", "1"]
    with pytest.raises(HarnessError, match="foreground"):
        control.attach_argv(runs.repo, "s")
    control.stop(runs.repo, ["s"])
    terminal.expect("[exit 4]")
    assert pane(terminal, "alternate_on", "mouse_any_flag") == ["0", "0"]
    assert (Path.home() / "after").read_text() == (Path.home() / "before").read_text()


@pytest.mark.parametrize("flags", [(), ("--headless",)])
def test_ctrl_z_suspends_nothing_and_ctrl_c_stops_the_run(runs, repo, terminal, flags):
    terminal.start(repo.path, *NEW, *flags, "--driver", "shell", "--", "sh", "-c", "echo up; exec sleep 600")
    terminal.expect("up\n")
    terminal.press("C-z")
    terminal.expect("^Z")
    terminal.press("C-c")
    terminal.expect("[exit 130]")
    assert runs.closing()["state"] == "stopped"


@pytest.mark.parametrize("flags", [(), ("--headless",)])
def test_closing_the_terminal_ends_a_foreground_run(runs, repo, terminal, flags):
    terminal.start(repo.path, *NEW, *flags, "--driver", "shell", "--", "sh", "-c", "echo up; nohup sleep 600")
    terminal.expect("up\n")
    tree = [*runs.sleepers(1), runs.supervisor()]
    terminal.close()
    eventually(lambda: not alive(tree))
    assert (runs.record().state, runs.closing()["reason"]) == ("stopped", "its terminal was closed")


def test_a_foreground_run_asks_in_place_and_another_terminal_may_answer_first(runs, repo, terminal, home):
    script = "say('up'); until('go'); say(json.dumps([ask('Bash', command=f'step {n}') for n in (1, 2, 3)]))"
    terminal.start(repo.path, *NEW, "--headless", "--driver", "scripted", "-p", "go", "--", script)
    terminal.expect("up\n")
    terminal.press("y", "Enter")  # typed before there is a question, so it must answer none
    terminal.expect("up\ny\n")
    (home / "go").touch()
    terminal.expect("command: step 1\nAllow?")
    terminal.press("yesterday", "Enter")
    terminal.expect("yesterday\nAllow?")
    terminal.press("C-d")
    terminal.expect("like: Allow?")
    terminal.press("no, too risky", "Enter")
    terminal.expect("command: step 2\nAllow?")
    approve.deny(runs.repo, runs.request().id, "from afar")
    terminal.expect("no answer is needed any more")
    terminal.expect("command: step 3\nAllow?")
    terminal.press("y", "Enter")
    terminal.expect("[exit 0]")
    assert [tuple(answer.values()) for answer in runs.said()] == [
        *((False, "too risky"), (False, "from afar"), (True, ""))
    ]


def test_a_piped_prompt_still_leaves_the_terminal_for_answers(runs, repo, terminal):
    command = (*NEW, "--driver", "scripted", "--prompt-file", "-", "--", "say(json.dumps(ask(prompt)))")
    terminal.start(repo.path, "sh", "-c", 'printf Bash | "$@"', "sh", *command)
    terminal.expect("asks to use Bash\nAllow?")
    terminal.press("y", "Enter")
    terminal.expect("[exit 0]")
    assert runs.said()["allowed"] and not runs.record().run.interactive


def test_allow_without_an_id_shows_the_request_and_asks(runs, repo, terminal):
    runs.run("say(json.dumps(ask('Bash', command='make')))")
    terminal.start(repo.path, GZ_IA, "approval", "allow")
    terminal.expect("Allow it?")
    assert "command: make" in terminal.screen
    terminal.press("y")
    terminal.expect("[exit 0]")
    runs.wait()
    assert runs.said()["allowed"]


def test_an_interactive_run_borrows_the_screen_to_ask(runs, repo, terminal):
    terminal.start(repo.path, *NEW, "--driver", "scripted")
    terminal.expect("chat ready")
    runs.wait()
    send_message(runs.repo, "s", "say(json.dumps([ask('Bash', command='make'), keys_waiting()]))")
    terminal.expect("command: make\nAllow?")
    assert pane(terminal, "mouse_any_flag") == ["0"]
    terminal.press("y", "Enter")
    eventually(lambda: runs.record().state == "idle")
    assert runs.said() == [{"allowed": True, "reason": ""}, False]
    eventually(lambda: pane(terminal, "alternate_on", "mouse_any_flag") == ["1", "1"])
    terminal.press("k")
    terminal.expect("> 1 bytes")


def test_attaching_from_a_narrower_terminal_shows_the_whole_request(runs, repo, terminal):
    runs.start("ask('Bash', command='x' * 80 + '; the-end'); Path('answered').touch()", interactive=True)
    expect_screen(runs, "Allow?")
    terminal.start(repo.path, GZ_IA, "session", "attach", "s", size=(60, 30))
    terminal.expect("the-end")
    terminal.expect("Allow?")
    terminal.press("y", "Enter")
    assert runs.ended().state == "finished"
    assert runs.data("approval.decided")[0]["allowed"]


def test_a_detached_run_outlives_the_tmux_that_started_it_and_can_be_attached(
    runs, repo, terminal, monkeypatch
):
    monkeypatch.setenv("MY_TOKEN", "tok-0123456789")
    monkeypatch.setenv("GZ_IA_GITHUB_WRITE_TOKEN", "ghp_write_0123456789")
    terminal.start(repo.path, *NEW, "--detach", "--driver", "shell")
    terminal.expect("[exit 0]")
    terminal.close()
    place, server = Path(runs.record().run.place), runs.supervisor().parent()
    for process in (server, *server.children(recursive=True)):
        assert "0123456789" not in " ".join(process.cmdline())
        assert "GZ_IA_GITHUB_WRITE_TOKEN" not in process.environ()
    assert not [path for path in place.iterdir() if path.is_file() and "0123456789" in path.read_text()]

    assert repo.json("session", "send", "s", 'echo "[$MY_TOKEN|$TMUX]"')["delivery"] == "typed"
    expect_screen(runs, "[tok-0123456789|]")
    terminal.start(repo.path, "sh", "-c", f"{GZ_IA} session attach s; read go; {GZ_IA} session attach s")
    terminal.expect("[tok-0123456789|]")
    terminal.press("C-q")
    terminal.expect("session s is running in the background")
    terminal.press("Enter")
    terminal.expect("Ctrl-Q detaches")
    terminal.press("exit", "Enter")
    terminal.expect("session s finished")
    eventually(lambda: not alive([server]))
    assert not place.exists()


def test_send_types_only_between_turns(runs, home):
    assert runs.run(interactive=True).state == "idle"
    first = "Path('one').touch()\nuntil('go')\nsay(json.dumps(keys_waiting()))"
    assert send_message(runs.repo, "s", first).delivery == "typed"
    assert runs.record().state == "running"
    assert send_message(runs.repo, "s", "Path('two').write_text(r'\x1b[201~\x03')").delivery == "queued"
    (home / "go").touch()
    record = runs.wait()
    assert (record.state, record.totals.turns, runs.said()) == ("idle", 2, False)
    assert runs.worktree().read("two") == r"\x1b[201~\x03"
    trees = [runs.checkout.git("ls-tree", "--name-only", each.snapshot.tree) for each in record.checkpoints]
    assert [re.findall("one|two", tree) for tree in trees] == [["one"], ["one", "two"]]


def test_an_agents_own_dialog_is_listed_and_never_typed_into(runs, home):
    runs.run(interactive=True)
    script = "emit('Asking', tool='Edit', input={'a': 1}); until('go'); emit('Answered', allowed=True)"
    send_message(runs.repo, "s", script + "; say(json.dumps(keys_waiting()))")
    assert runs.wait().state == "needs_approval"
    request = runs.request()
    assert not request.answerable
    with pytest.raises(HarnessError, match="its own dialog") as refusal:
        approve.allow(runs.repo, request.id)
    assert refusal.value.hints == ["answer it there: gz-ia session attach s"]
    with pytest.raises(HarnessError, match="not sent"):
        send_message(runs.repo, "s", "y")
    (home / "go").touch()
    eventually(lambda: runs.record().state == "idle")
    assert (runs.said(), runs.data("approval.decided")[0]["decision"]) == (False, "allowed")


def test_enter_is_not_pressed_when_the_agent_ignores_the_text(runs):
    runs.run("tty.setraw(0); emit('Ready')\nwhile os.read(0, 1) != b'\\r': pass", interactive=True)
    with pytest.raises(HarnessError, match="Enter was not pressed"):
        send_message(runs.repo, "s", "hello")
    assert runs.record().state == "idle"


def test_the_last_screen_of_a_failed_detached_agent_is_kept(runs, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "tok-" + "0123456789" * 30)
    runs.shell('echo "bad key $MY_TOKEN"; exit 3', interactive=True)
    assert runs.wait().state == "failed"
    assert runs.data("note") == [{"message": "the agent's last screen:\nbad key [masked MY_TOKEN]"}]


def test_a_killed_supervisor_takes_its_tmux_server_and_agent_along(runs):
    runs.shell("nohup sleep 600", interactive=True)
    with pytest.raises(HarnessError, match="bytes at most"):
        send_message(runs.repo, "s", "x" * 5000)
    tree = [*runs.sleepers(1), runs.supervisor().parent()]
    runs.supervisor().kill()
    eventually(lambda: not alive(tree))
    assert runs.wait().state == "lost"


SWITCHES = [
    b"\x1b[?1049h",
    b"\x1b[?1049l",
    b"\x1b[?25l",
    b"\x1b[?1000;2004h",
    b"\x1b[>1u",
    b"\x1b[<u",
    b"\x1b[>4;2m",
]


@given(st.lists(st.sampled_from(SWITCHES) | st.binary(max_size=4)), st.integers(1, 9))
def test_terminal_modes_are_followed_across_chunks_and_can_be_undone(pieces, size):
    data, whole, chunked = b"".join(pieces), TerminalModes(), TerminalModes()
    whole.watch(data)
    for at in range(0, len(data), size):
        chunked.watch(data[at : at + size])
    undo, redo = whole.undo(), whole.redo()
    assert chunked.redo() == redo
    whole.watch(undo)
    assert whole.redo() == b""
    whole.watch(redo)
    assert whole.undo() == undo
