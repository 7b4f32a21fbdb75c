"""Every agent's output means the same events, told once."""

import json

import pytest

from drivers import Decision, events
from drivers.gate import GATE_FAILED
from drivers.registry import load_driver
from tests.drivers.exchanges import EXCHANGES, Playback

GATED = ["claude", "codex", "opencode", "pi"]
COST = {"claude": 0.5, "codex": 0, "opencode": 0.5, "pi": 0.5, "agy": 0}


@pytest.fixture
def start(intent):
    def start(name, mode="autonomous", decision=None, **changes):
        return Playback(load_driver(name).translator(intent(mode, **changes)), decision)

    return start


def on_a_terminal(name):
    """There is no stream there. pi's extension sends the same JSON as hooks."""
    steps = EXCHANGES[name]()
    return [("hook", value) for _, value in steps] if name == "pi" else [s for s in steps if s[0] != "line"]


def assert_told_once(run, name):
    (started,) = run.of(events.ToolStarted)
    assert (started.mutates, started.writes) == (True, ("new.txt",))
    assert run.of(events.ToolFinished) == [events.ToolFinished(started.id, started.tool, True, "written")]
    assert run.of(events.Conversation) == [events.Conversation("one")]
    assert run.spent() == [100, 20, COST[name]]
    order = (events.TurnStarted, events.ToolStarted, events.ToolFinished, events.TurnFinished)
    assert [type(event) for event in run.events if isinstance(event, order)] == list(order)
    assert run.events.index(events.Message("Done.")) < run.events.index(events.TurnFinished())
    assert run.translator.failure(0) is None


@pytest.mark.parametrize("name", EXCHANGES)
def test_headless(start, name):
    run = start(name).play(EXCHANGES[name]())
    assert_told_once(run, name)
    assert run.of(events.Message) == [events.Message("Done.")]
    assert run.requests == []


@pytest.mark.parametrize("name", GATED)
def test_interactive(start, name):
    run = start(name, interactive=True).play(on_a_terminal(name))
    assert_told_once(run, name)
    assert run.events[0] == events.Ready()
    assert run.of(events.Message) == [events.Message("Do it", "user"), events.Message("Done.")]


@pytest.mark.parametrize("name", GATED)
def test_one_answer_does_for_the_gate_and_for_the_agents_own_question(start, name):
    run = start(name, "supervised", Decision(True)).play(EXCHANGES[name]())
    assert len(run.requests) == 1
    assert "deny" not in "".join(run.replies)


@pytest.mark.parametrize("name", GATED)
@pytest.mark.parametrize("mode, reason", [("supervised", "not now"), ("readonly", "readonly")])
def test_a_denial_tells_the_model_why_and_ends_the_call(start, name, mode, reason):
    run = start(name, mode, Decision(False, "not now")).play(EXCHANGES[name]())
    denial = next(reply for reply in run.replies if reply)
    assert '"deny"' in denial and reason in denial
    assert [finished.ok for finished in run.of(events.ToolFinished)] == [False]
    assert bool(run.requests) == (mode == "supervised")


@pytest.mark.parametrize("name", EXCHANGES)
def test_a_tool_that_we_do_not_know_counts_as_changing_things(start, name):
    assert start(name).translator.mutates("brand_new_tool", {})


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_an_approval_does_not_cover_another_call(start, name):
    steps = EXCHANGES[name]()
    next(v for _, v in steps if v.get("hook_event_name") == "PermissionRequest")["tool_input"] = {"other": 1}
    assert len(start(name, "supervised", Decision(True)).play(steps).requests) == 2


@pytest.mark.parametrize("name, last", [("claude", -2), ("codex", -1), ("agy", -1)])
def test_totals_that_run_on_across_a_resume_are_not_counted_again(start, name, last):
    first = start(name).play(EXCHANGES[name]())
    memory = json.loads(json.dumps(first.translator.memory))
    doubled = json.dumps(EXCHANGES[name]()[last])
    for before, after in {
        " 30": " 60",
        " 70": " 140",
        " 100": " 200",
        " 20}": " 40}",
        " 0.5": " 1.0",
    }.items():
        doubled = doubled.replace(before, after)
    steps = [*EXCHANGES[name]()[:last], json.loads(doubled)]

    second = start(name, conversation="one", memory=memory).play(steps)

    assert second.spent() == [100, 20, COST[name]]


FAILURES = {
    "claude": {"type": "result", "subtype": "success", "is_error": True, "result": "API Error: 401"},
    "codex": {"type": "turn.failed", "error": {"message": "unexpected status 401"}},
    "opencode": {"type": "error", "error": {"data": {"message": "no", "statusCode": 401}}},
    "pi": {
        "type": "message_end",
        "message": {"role": "assistant", "stopReason": "error", "errorMessage": "401"},
    },
    "agy": {"event": "result", "result": {"status": "ERROR", "error": "401"}},
}


@pytest.mark.parametrize("name", EXCHANGES)
def test_failure_is_read_from_the_stream_whatever_the_exit_code(start, name):
    assert "401" in start(name).play([*EXCHANGES[name]()[:4], ("line", FAILURES[name])]).translator.failure(0)


@pytest.mark.parametrize("name", EXCHANGES)
def test_a_stream_that_just_stops_is_a_failure(start, name):
    assert "without finishing" in start(name).play(EXCHANGES[name]()[:4]).translator.failure(0)


def test_a_retry_that_works_is_no_failure(start):
    steps = EXCHANGES["pi"]()
    steps[4:4] = [("line", FAILURES["pi"]), ("line", {"type": "auto_retry_start", "attempt": 1})]
    run = start("pi").play(steps)
    assert run.translator.failure(0) is None
    assert "401" in run.of(events.Note)[0].text


def test_an_error_that_the_agent_recovers_from_is_no_failure(start):
    steps = EXCHANGES["opencode"]()
    steps[4:4] = [
        ("line", FAILURES["opencode"]),
        ("line", {"part": {"type": "step-finish", "reason": "stop"}}),
    ]
    assert start("opencode").play(steps).translator.failure(0) is None


def test_a_command_that_merely_prints_our_refusal_does_not_fail_the_run(start):
    steps = EXCHANGES["pi"]()
    steps[6][1].update(isError=True, result={"content": GATE_FAILED})
    assert start("pi").play(steps).translator.failure(0) is None
    del steps[4]  # now the gate never heard of the call
    assert "gate" in start("pi").play(steps).translator.failure(0)


def test_a_model_that_reuses_an_id_has_each_call_asked_about_and_logged(start):
    steps = EXCHANGES["pi"]()
    run = start("pi", "supervised", Decision(True)).play(steps[:7] + steps[4:])
    assert len(run.requests) == len(run.of(events.ToolStarted)) == len(run.of(events.ToolFinished)) == 2


def test_a_model_with_no_known_price_has_no_cost(start):
    steps = json.loads(json.dumps(EXCHANGES["opencode"]()).replace("0.5", "0"))
    assert start("opencode").play(steps).of(events.Usage) == [events.Usage(100, 20, None)]


def test_a_conversation_with_no_prompt_is_not_one_to_resume(start):
    run = start("claude", interactive=True, prompt=None).play(EXCHANGES["claude"]()[:1])
    assert run.events == [events.Ready()]


def test_questions_asked_at_once_are_listed_one_at_a_time(start):
    def event(type, **properties):
        return "hook", {"type": f"permission.{type}", "properties": properties}

    steps = [event("asked", id=name, permission=name) for name in ("edit", "bash")]
    steps += [
        event("replied", requestID="edit", reply="once"),
        event("replied", requestID="bash", reply="reject"),
    ]
    assert start("opencode", "supervised", interactive=True).play(steps).events == [
        events.Asking("edit", {}),
        events.Answered(True),
        events.Asking("bash", {}),
        events.Answered(False),
    ]
