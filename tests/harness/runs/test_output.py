"""What an agent prints and reports: on the console, in the log and in the record."""

import json
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.runs.spec import RunOptions
from harness.runs.supervisor import headless
from harness.runs.supervisor.headless import LineSplitter, StreamLog
from harness.runs.supervisor.recorder import shorten
from harness.workflows import control
from harness.workflows.metrics import all_metrics, session_metrics
from harness.workflows.start import prepare_new
from orchy import EventBus
from tests.support import GZ_IA, eventually

pytestmark = pytest.mark.slow

SECRET = "sk-live-0123456789abcdef"
WORK = """
emit('ToolStarted', id='1', tool='Read', input={'file_path': 'app.txt'}, mutates=False)
emit('ToolFinished', id='1', tool='Read')
emit('Usage', input_tokens=10, output_tokens=2, cost_usd=0.1)
emit('ToolStarted', id='2', tool='Bash', input={'command': 'make test'})
until('go')
emit('ToolFinished', id='2', tool='Bash', ok=False, output='no rule')
emit('Usage', input_tokens=5, cost_usd=0.2)
say('All done.')
emit('TurnFinished')
"""


def test_the_record_follows_the_run_and_adds_up(runs, repo, home):
    runs.start(WORK)
    eventually(lambda: runs.record().activity == "Bash: make test")
    assert (runs.record().state, runs.record().stage) == ("running", "PENDING")
    assert session_metrics(runs.repo, "s").duration_s > 0
    (home / "go").touch()
    assert (runs.wait().last_message, runs.record().activity) == ("All done.", None)
    assert [event["stage"] for event in repo.events("s", "tool.started")] == ["READ", "PENDING"]

    metrics = repo.json("session", "metrics", "s")
    assert (metrics["turns"], metrics["tool_calls"], metrics["cost_usd"]) == (1, 2, 0.3)
    assert metrics["tokens"] == {"input": 15, "output": 2}
    assert metrics["duration_s"] == runs.closing()["duration_s"]
    assert "$0.30" in repo.gz("session", "metrics").stdout


def test_what_an_agent_does_not_report_is_unknown(runs):
    prepare_new(runs.repo, RunOptions(driver="shell"), name="never", start=False)
    runs.shell("true")
    runs.wait()
    total = all_metrics(runs.repo)
    assert [one.duration_s is None for one in total.sessions] == [True, False]
    assert {total.turns, total.tool_calls, total.tokens.input, total.tokens.output, total.cost_usd} == {None}


def test_the_console_shows_words_on_stdout_and_doings_on_stderr_as_mere_text(runs, repo, home):
    (home / "go").touch()
    script = (
        WORK + r"say('\x1b]0;title\x07[red]'); emit('Note', text='\x1b[2J'); sys.stderr.write('\x1b[H\r')"
    )
    result = repo.gz("session", "new", "--name", "s", "--driver", "scripted", "-p", "go", "--", script)
    assert result.stdout == "All done.\n\\x1b]0;title\\x07[red]\n✓ session s finished: no changes\n"
    assert "→ Bash: make test\n  Bash failed: no rule\n" in result.stderr
    assert "\x1b" not in result.stderr and "\\x1b[H" in result.stderr


def test_with_json_the_agents_output_goes_to_stderr(runs, repo):
    result = repo.gz("session", "new", "--json", "--driver", "shell", "--", "printf", r"one\033[2J")
    assert json.loads(result.stdout)["last_message"] == "one\x1b[2J"
    assert "one\\x1b[2J\n" in result.stderr


def test_no_line_from_an_agent_ends_its_run(runs):
    script = r"""
for line in (b'not json', b'\xff', b'[]', b'null', b'{"event": "New"}', b'[' * 100_000, b'x' * (5 << 20)):
    sys.stdout.buffer.write(line + b'\n')
emit('Message', text=7)
emit('Usage', input_tokens='many')
emit('Usage', cost_usd=float('nan'))
emit('ToolStarted', id='1', tool='T', input=None)
emit('ToolStarted', id='2', tool='T', input={'deep': json.loads('[' * 700 + ']' * 700), 'lone': '\ud800'})
sys.stdout.write(json.dumps({'event': 'Message', 'text': 'survived'}))
"""
    record = runs.run(script)
    assert (record.state, record.last_message, record.totals.cost_usd) == ("finished", "survived", None)
    assert "NaN" not in (runs.checkout / ".git/harness/s.events.jsonl").read_text()
    assert sum("skipped" in note["message"] for note in runs.data("note")) == 4


def test_secrets_are_masked_before_anything_is_cut(runs, repo, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", SECRET)
    script = """
key = os.environ['SOME_API_KEY']
emit('ToolStarted', id='1', tool='Bash', input={'command': 'x' * 140 + key})
emit('ToolFinished', id='1', tool='Bash', output='x' * 3990 + key + 'y' * 9000)
print(json.dumps({'remember': {'key': key}}), flush=True)
ask('Bash', command=key)
"""
    runs.start(script, prompt=f"use {SECRET}")
    assert runs.request().input == {"command": "[masked SOME_API_KEY]"}
    eventually(lambda: runs.record().driver_memory and runs.record().activity)
    live = json.dumps(runs.record().model_dump())
    control.stop(runs.repo, ["s"])
    (finished,) = runs.data("tool.finished")
    assert finished["cut"] and finished["output"].endswith("x[masked SO… [cut: 9011 more characters]")
    stored = b"".join(path.read_bytes() for path in (repo / ".git/harness").rglob("*") if path.is_file())
    assert SECRET[:7] not in live and SECRET[:7].encode() not in stored


@pytest.mark.parametrize("driver", ["shell", "scripted"])
def test_a_flood_of_output_does_not_grow_the_supervisor(runs, repo, home, driver):
    flood = "head -c 1000000000 /dev/zero; echo; echo the end; touch ~/done; sleep 600"
    runs.shell(flood) if driver == "shell" else runs.start(f"os.system({flood!r})")
    eventually((home / "done").exists, seconds=240)
    assert runs.supervisor().memory_info().rss < 100 << 20
    control.stop(runs.repo, ["s"])
    assert (repo / ".git/harness/s.events.jsonl").stat().st_size < 30 << 20
    notes = " ".join(note["message"] for note in runs.data("note"))
    if driver == "shell":
        assert "[cut: about 99" in notes and runs.record().last_message.endswith("\nthe end")
    else:
        assert "skipped a line of more than 4 MB" in notes


def test_a_reader_that_has_stalled_holds_up_the_agent_but_not_stop(runs, repo):
    argv = [GZ_IA, "session", "new", "--name", "s", "--driver", "shell", "--", "yes"]
    with subprocess.Popen(argv, cwd=repo.path, stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        eventually(lambda: runs.record().last_message)
        assert runs.supervisor().memory_info().rss < 100 << 20
        control.stop(runs.repo, ["s"])
        assert runs.closing()["state"] == "stopped"


@given(st.lists(st.binary(max_size=12).map(lambda data: data.replace(b"\x00", b"\n"))))
def test_lines_do_not_depend_on_how_the_stream_arrives(chunks):
    lines = LineSplitter(longest=10)
    found = [line for chunk in [*chunks, b"\n"] for line in lines.feed(chunk)]
    whole = [line for line in b"".join(chunks).split(b"\n") if len(line) > 10 or line.strip()]
    assert found == [
        None if len(line) > 10 else line.decode(errors="replace").removesuffix("\r") for line in whole
    ]


@given(st.lists(st.sampled_from([SECRET, "\n", "é", "x" * 37]), max_size=60), st.integers(1, 90))
def test_a_logged_stream_never_holds_part_of_a_secret(pieces, size):
    logged = []
    recorder = SimpleNamespace(
        bus=EventBus(), note=lambda _: None, publish=lambda _, role, text: logged.append(text)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOME_API_KEY", SECRET)
        for name, value in {"_PIECE": 50, "_MARGIN": 30, "LOGGED_OUTPUT": 200}.items():
            patch.setattr(headless, name, value)
        log, data = StreamLog(recorder, "stdout"), "".join(pieces).encode()
        for at in range(0, len(data), size):
            log.feed(data[at : at + size])
            log.flush_lines()
        log.finish()
    assert not set("".join(logged)) & set("0123456789")


@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text(max_size=30),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
        max_leaves=8,
    )
)
def test_shortened_values_are_strict_json_and_say_when_they_differ(value):
    text = json.dumps(short := shorten(value, 10), allow_nan=False)
    assert short == value or any(mark in text for mark in ("[cut", '"nan"', 'inf"'))
