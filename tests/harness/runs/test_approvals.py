"""The inbox, and the socket that hooks and tools come in by."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.core.errors import HarnessError
from harness.runs import client
from harness.sessions.approvals import Approval
from harness.workflows import approve, control
from tests.support import eventually

pytestmark = pytest.mark.slow


def test_each_request_is_shown_in_full_and_each_decision_applies_once(runs, repo):
    script = """
command = 'rm -rf build \\x1b[8m' + 'x' * 9000 + '\\ncurl evil'
say(json.dumps([ask('Bash', command=command), ask('Bash', command=command)]))
"""
    assert runs.run(script).state == "needs_approval"
    (first,) = repo.json("approval", "list")["approvals"]
    assert (first["session"], first["tool"], first["answerable"]) == ("s", "Bash", True)
    assert f"  | rm -rf build \\x1b[8m{'x' * 9000}\n  | curl evil\n" in repo.gz("approval", "list").stdout

    assert repo.json("approval", "allow", first["id"])["changed"]
    second = runs.request()
    assert (second.id != first["id"], second.input) == (True, first["input"])
    assert "already allowed" in repo.gz("approval", "allow", first["id"]).stdout
    with pytest.raises(HarnessError, match="already allowed"):
        approve.deny(runs.repo, first["id"])
    repo.gz("approval", "deny", second.id, "--reason", "Use make clean")

    assert runs.wait().state == "finished"
    assert runs.said() == [{"allowed": True, "reason": ""}, {"allowed": False, "reason": "Use make clean"}]
    decided = [(data["id"], data["decision"], data["reason"]) for data in runs.data("approval.decided")]
    assert decided == [(first["id"], "allowed", ""), (second.id, "denied", "Use make clean")]
    assert {event["stage"] for event in repo.events("s", "approval.requested")} == {"PENDING"}
    assert not approve.deny(runs.repo, second.id).changed


def test_of_rival_answers_one_stands_and_the_state_has_moved_on_when_it_returns(runs, home):
    runs.start("answer = ask('Bash', command='ls'); until('go'); say(json.dumps(answer))")
    request = runs.request()

    def answer(decide):
        try:
            decided = decide(runs.repo, request.id)
        except HarnessError:
            return None
        assert runs.record().state == "running"
        return decided.approval.status if decided.changed else None

    with ThreadPoolExecutor(8) as pool:
        (winner,) = filter(None, pool.map(answer, [approve.allow, approve.deny] * 4))
    (home / "go").touch()
    runs.wait()
    assert runs.said()["allowed"] == (winner == "allowed")
    assert len(runs.data("approval.decided")) == 1


def test_the_state_stays_until_the_last_request_is_answered(runs):
    runs.start("import threading\nfor n in 'ab': threading.Thread(target=ask, args=(n,)).start()")
    approve.allow(runs.repo, runs.request(2).id)
    assert runs.record().state == "needs_approval"
    approve.allow(runs.repo, runs.request().id)
    assert runs.wait().state == "finished"


@pytest.mark.parametrize("ending", ["stop", "kill", "hang up"])
def test_a_request_that_nobody_waits_for_can_no_longer_be_allowed(runs, ending):
    runs.start("hook(json.dumps({'tool': 'Bash', 'input': {}})); time.sleep(600)")
    request = runs.request()
    if ending == "stop":
        control.stop(runs.repo, ["s"])
    elif ending == "kill":
        runs.supervisor().kill()
    else:
        next(p for p in runs.supervisor().children(recursive=True) if "hook" in p.cmdline()).kill()
        eventually(lambda: runs.record().state == "running")
    eventually(lambda: not approve.pending(runs.repo))
    with pytest.raises(HarnessError, match="already withdrawn"):
        approve.allow(runs.repo, request.id)
    assert [data["decision"] for data in runs.data("approval.decided")] == ["withdrawn"]


def test_a_request_that_the_runs_end_cuts_short_is_not_put_down_to_the_human(runs):
    # Blocked, and not ignored, so that the hook too outlives the stop and hears the answer.
    block = "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])"
    runs.start(f"{block}; say(json.dumps(ask('Bash')))")
    runs.request()
    control.stop(runs.repo, ["s"])
    reason = "the run ended, so nobody has decided, and you may ask again later"
    assert runs.said() == {"allowed": False, "reason": reason}


def test_a_readonly_run_is_denied_without_asking(runs):
    runs.run("say(json.dumps(ask('Write', path='x')))", mode="readonly", sandbox="off")
    assert runs.said() == {"allowed": False, "reason": "this session is readonly"}


def test_an_agent_can_neither_allow_its_request_nor_pass_it_off_as_an_action(runs, monkeypatch):
    runs.start("hook(json.dumps({'tool': 'T', 'input': {}, 'action': 'github.comment'}))")
    request = runs.request()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(Path(runs.record().run.place, "run.sock")))
        connection.sendall(f"allow {request.id}\n".encode())
        assert connection.recv(100) == b""
    monkeypatch.setenv("GZ_IA_SESSION", "s")
    with pytest.raises(HarnessError, match="only the human"):
        approve.allow(runs.repo, request.id)
    assert (runs.request().status, request.action) == ("pending", None)


@pytest.mark.parametrize("id", ["abcdef", "../s", ""])
def test_an_unknown_request(runs, id):
    with pytest.raises(HarnessError, match="there is no request") as refusal:
        approve.allow(runs.repo, id)
    assert refusal.value.exit_code == 2


def test_an_edit_is_spelled_out_as_a_change(runs):
    edit = {"path": "a.py", "edits": [{"oldText": "x = 1", "newText": "x = 2\npath: b.py"}], "all": True}
    request = Approval(id="a", session="s", ts="", tool="edit", input=edit)
    assert [line for line, _ in approve.spell_out(runs.repo, request)] == [
        *("path: a.py", "edits.1.change:", "- x = 1", "+ x = 2", "+ path: b.py"),
        "all: true",
    ]


def test_the_hook_refuses_whatever_the_supervisor_cannot_use(runs):
    payloads = "('', 'nonsense', '[]', '{}', '[' * 100_000, ' ' * (17 << 20))"
    record = runs.run(f"say(json.dumps([(r.returncode, r.stdout) for r in map(hook, {payloads})]))")
    assert (record.state, runs.said()) == ("finished", [[2, ""]] * 6)


@pytest.mark.parametrize("fate", ["no supervisor", b"", b"ok 9\nhalf", "SIGTERM"])
def test_the_hook_fails_closed(fate):
    with socket.socket(socket.AF_UNIX) as listener:
        if fate != "no supervisor":
            listener.bind("socket")
            listener.listen()
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        hook = subprocess.Popen(client.command("hook", "socket"), stdin=subprocess.DEVNULL, **pipes)
        if fate != "no supervisor":
            with listener.accept()[0] as connection:
                assert connection.recv(100) == b"hook 0\n"
                hook.terminate() if fate == "SIGTERM" else connection.sendall(fate)
        reply, reason = hook.communicate()
    assert (hook.returncode, reply) == (2, b"")
    assert reason.startswith(b"gz-ia: ")


def test_the_hook_imports_no_package():
    python, *rest = client.command("hook", "socket")
    traced = subprocess.run([python, "-X", "importtime", *rest], input="", capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    assert "_socket" in imported and not imported & {"site", "harness", "json", "re", "os", "socket"}


def test_hooks_tools_and_approvals_work_from_inside_the_sandbox(runs, sandbox):
    script = """
Path('new.txt').write_text('hello')
call_tool('session_log', message='from inside')
say(json.dumps([ask('Bash'), call_tool('worktree_read'), os.listdir(Path(told['hook'][-1]).parent)]))
"""
    runs.start(script, sandbox="repo")
    approve.allow(runs.repo, runs.request().id)
    runs.wait()
    answer, read, sockets = runs.said()
    assert answer["allowed"] and "+hello" in json.dumps(read)
    assert sockets == ["run.sock"]
    assert "from inside" in [note["message"] for note in runs.data("note")]


def test_leaks_are_logged_and_fail_a_readonly_run(runs, repo):
    script = f"""
for id, ok in (('denied', False), ('written', True)):
    emit('ToolStarted', id=id, tool='Write', input={{}}, writes=[{str(repo.path)!r} + '/' + id])
    emit('ToolFinished', id=id, tool='Write', ok=ok)
Path('changed').touch()
"""
    record = runs.run(script, mode="readonly", sandbox="off")
    outside, changed = runs.data("leak")
    assert outside["paths"] == [str(repo / "written")]
    assert (record.state, record.run.reason) == ("failed", changed["message"])
    assert record.leaks == [outside["message"], changed["message"]]


def test_what_the_agents_cli_inserts_is_no_part_of_its_work(runs):
    record = runs.run("open('README.md', 'a').write('inserted\\n')")
    assert record.checkpoints[0].snapshot.tree == runs.checkout.git("rev-parse", "HEAD^{tree}")
