"""When a failed resume is started again with a handover, and when it is not."""

import pytest

from harness.runs.spec import RunOptions
from harness.workflows import control
from harness.workflows.prompts import prompt_after_loss
from harness.workflows.send import send_message
from harness.workflows.start import prepare_resume, start_detached
from tests.support import eventually

pytestmark = pytest.mark.slow

LOST = "sys.exit('Error: no conversation found')"
FORGETFUL = f"{LOST} if told['conversation'] else "


def losses(runs):
    return sum("lost its conversation" in note["message"] for note in runs.data("note"))


def test_the_same_run_goes_on_with_a_handover(runs):
    runs.run("repeat(); print(json.dumps({'remember': {'cost': 3}}))", prompt="Fix the login")

    record = runs.resume(prompt="Add a test", args=(FORGETFUL + "repeat()",))

    told = runs.said()
    assert (told["conversation"], told["memory"], losses(runs)) == (None, {}, 1)
    assert "Fix the login" in told["prompt"] and told["prompt"].endswith("Add a test\n")
    assert (runs.closing()["state"], record.run.n) == ("finished", 2)


@pytest.mark.parametrize(
    "script, starts_again",
    [
        ("sys.exit('unknown option --typo')", False),
        (f"say('I have begun.'); {LOST}", False),
        (f"emit('ToolStarted', id='1', tool='deploy', input={{}}); {LOST}", False),
        (LOST, True),
    ],
    ids=["another failure", "it has spoken", "it has called a tool", "the new start fails too"],
)
def test_the_conversation_is_kept_until_another_has_begun(runs, script, starts_again):
    runs.run()

    record = runs.resume(prompt="more", args=(script,))

    assert (record.state, record.conversations) == ("failed", {"scripted": "talk+"})
    assert losses(runs) == starts_again


def test_a_resume_that_fails_in_other_words_names_the_way_out(runs, repo):
    runs.run()
    result = repo.gz("session", "resume", "s", "-p", "more", "--", "sys.exit('never heard of it')", code=4)
    assert "resume s --fresh" in result.stderr


def test_an_agent_that_was_started_again_can_be_sent_to_and_stopped(runs, terminal):
    runs.run()
    options = RunOptions(interactive=True, detach=True, args=(FORGETFUL + "(emit('TurnFinished'), chat())",))

    start_detached(runs.repo, prepare_resume(runs.repo, "s", options).spec)

    eventually(lambda: "chat ready" in (control.read_screen(runs.repo, "s") or ""), "the second start")
    send_message(runs.repo, "s", "say('heard')")
    eventually(lambda: runs.record().last_message == "heard", "the answer")
    control.stop(runs.repo, ["s"])
    assert (runs.closing()["state"], losses(runs)) == ("stopped", 1)


def test_a_handover_asks_for_no_work_unless_the_human_did_and_is_never_nested(runs):
    runs.run()
    assert "wait for the user" in prompt_after_loss(runs.repo, "s", None)
    handover = prepare_resume(runs.repo, "s", RunOptions(driver="other")).spec.prompt
    assert prompt_after_loss(runs.repo, "s", handover) == f"The earlier conversation was lost. {handover}"
