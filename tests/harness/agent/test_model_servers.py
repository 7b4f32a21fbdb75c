"""Where real model servers differ: what they refuse, how they say so, and how much fits."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.agent.keys import endpoint
from orchy.agent import client
from orchy.agent.client import BUSY_PAUSES
from orchy.agent.context import CUT, DROPPED, shortened
from tests.harness.github.standins import HANG, Answer, call, reply

pytestmark = pytest.mark.slow

ASK = ("agent", "run", "Go")
NEW = ("session", "new", "--name", "work", "--driver", "builtin", "--mode", "autonomous")
FULL = Answer(400, {"error": {"type": "exceed_context_size_error", "message": "try increasing it"}})


@pytest.fixture
def options(home):
    (home / ".config/gz-ia").mkdir(parents=True)
    return lambda text: (home / ".config/gz-ia/config.toml").write_text(f"[agent]\noptions = {text}\n")


def with_room(characters, *answers):
    """A policy: the answers in order, for the requests that fit."""
    left = iter(answers)
    return lambda messages: FULL if len(json.dumps(messages)) > characters else next(left)


def test_no_schema_holds_what_a_grammar_cannot_and_the_kernel_still_checks(project, model):
    model.will(reply(call("search", pattern="a\0")), reply("Done."))
    project.gz(*NEW, "-p", "Go")
    sent = {tool["function"]["name"]: tool["function"] for tool in model.requests[0].body["tools"]}
    assert '"pattern": "' not in json.dumps(sent) and "maxLength" not in json.dumps(sent)
    assert sent["search"]["parameters"]["properties"]["pattern"]["type"] == "string"
    assert "should match pattern" in model.results[0]


def test_options_go_into_every_request(project, model, options):
    options('{ reasoning_effort = "none", chat_template_kwargs = { enable_thinking = false } }')
    model.will(reply(call("now")), reply("Done."))
    project.gz(*NEW, "-p", "Go")
    sent = [(r.body["reasoning_effort"], r.body["chat_template_kwargs"]) for r in model.requests]
    assert sent == [("none", {"enable_thinking": False})] * 2


def test_options_add_to_what_openrouter_is_told(model, options, monkeypatch):
    options('{ provider = { order = ["fast"] } }')
    monkeypatch.delenv("GZ_IA_AGENT_BASE_URL")
    monkeypatch.setenv("OPENROUTER_API_KEY", "dummy")
    assert endpoint().options == {"provider": {"require_parameters": True, "order": ["fast"]}}


@pytest.mark.parametrize(
    "text", ["{ stream = true }", "{ messages = [] }", "{ a = 2026-01-01 }", "{ a = [nan] }", '"none"']
)
def test_options_that_cannot_work_are_refused(gz, model, options, text):
    options(text)
    assert "line 2: agent.options: it" in gz.error(*ASK, code=2)["message"]
    assert model.requests == []


@pytest.mark.parametrize(
    "answer",
    [
        Answer(429, {"error": {"message": "Check your plan", "code": "insufficient_quota"}}),
        Answer(429, {"error": {"message": "Check", "type": "insufficient_quota"}}, {"Retry-After": 1}),
        Answer(429, {"error": {"message": "Insufficient balance. Please recharge."}}),
        Answer(400, {"error": {"message": "Your credit balance is too low"}}),
    ],
)
def test_an_empty_account_is_asked_once(gz, model, answer):
    model.will(answer, reply("Too late."))
    error = gz.json(*ASK, code=4)["error"]
    assert (error["kind"], len(model.requests)) == ("credit", 1) and "add credit" in error["hints"][0]


@pytest.mark.parametrize(
    "answer",
    [
        Answer(429, {"error": {"message": "Too many tokens: you exceeded your quota for this minute"}}),
        Answer(503, {"error": {"message": "Loading model"}}),
    ],
)
def test_a_busy_server_is_given_over_a_minute_but_not_for_ever(gz, model, monkeypatch, answer):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(client, "BUSY_PAUSES", BUSY_PAUSES)
    monkeypatch.setattr("orchy.agent.client.asyncio.sleep", sleep)
    model.policy = lambda messages: answer
    assert "trying again in 30 s" in gz(*ASK, code=4).stderr
    assert 60 < sum(waits) < 180


def test_a_timeout_is_not_waited_for_twice(gz, model, monkeypatch):
    monkeypatch.setattr(client, "REQUEST_SECONDS", 0.05)
    model.policy = lambda messages: HANG
    said = gz(*ASK, code=4).stderr
    assert "did not answer" in said and "trying again" not in said


@pytest.mark.parametrize(
    "refusal",
    [
        FULL,
        Answer(400, {"error": {"code": "context_length_exceeded", "message": "Too much"}}),
        Answer(400, {"object": "error", "message": "This model's maximum context length is 4096 tokens"}),
        Answer(400, {"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}}),
        Answer(200, {"error": {"code": 400, "message": "Your input exceeds the context window"}}),
        Answer(500, {"error": {"message": "Context size has been exceeded."}}),
        Answer(413, "<html>"),
    ],
)
def test_a_full_context_drops_the_oldest_result_first(gz, project, model, refusal):
    for name in "abc":
        project.write(name, name * 3000)
    model.will(*(reply(call("read_file", path=name)) for name in "abc"), refusal, reply("Done."))
    assert gz.json(*ASK)["turns"] == 4
    first, second, third = model.results
    assert first == DROPPED and "b" * 3000 in second and "c" * 3000 in third


def test_a_result_too_large_by_itself_is_cut_and_a_resume_starts_from_what_fitted(project, model):
    project.commit("Large", {"large.txt": "word " * 4000})
    model.policy = with_room(6000, reply(call("read_file", path="large.txt")), reply("Read."), reply("Hi."))
    project.gz(*NEW, "-p", "Read it")
    assert "word " * 200 in model.results[0] and model.results[0].endswith(CUT)
    assert "context is full" in str(project.events("work", "note"))
    model.requests.clear()
    project.gz("session", "resume", "work", "-p", "Say hi")
    assert len(model.requests) == 1 and model.messages[-2]["content"] == "Read."


def test_a_prompt_that_cannot_fit_costs_the_session_nothing(project, model):
    model.policy = with_room(4000, reply("Noted."), reply("Hi."))
    project.gz(*NEW, "-p", "The task")
    assert "--ctx-size" in project.gz("session", "resume", "work", "-p", "word " * 2000, code=4).stdout
    project.gz("session", "resume", "work", "-p", "Say hi")
    said = [message["content"] for message in model.messages[1:]]
    assert said[:2] == ["The task", "Noted."] and said[2].endswith(CUT) and said[3] == "Say hi"


@given(st.lists(st.tuples(st.booleans(), st.lists(st.integers(0, 5000), max_size=3)), max_size=12))
def test_shortening_ends_and_keeps_the_latest_prompt_and_every_call_answered(turns):
    history = [{"role": "user", "content": "The task"}]
    for number, (prompted, sizes) in enumerate(turns):
        calls = [call("write_file", content="x" * size) for size in sizes]
        history.append({"role": "assistant", "content": None if calls else "Done.", "tool_calls": calls})
        for made, size in zip(calls, sizes, strict=True):
            history.append({"role": "tool", "tool_call_id": made["id"], "content": "x" * size})
        if prompted or not calls:
            history.append({"role": "user", "content": f"{number} " * 500})
    task, prompt = history[0], [message for message in history if message["role"] == "user"][-1]
    while shorter := shortened(history):
        assert len(json.dumps(shorter)) < len(json.dumps(history))
        history = shorter
        asked = [made["id"] for message in history for made in message.get("tool_calls", ())]
        assert asked == [message["tool_call_id"] for message in history if message["role"] == "tool"]
        assert history[0] == task and prompt in history
    assert len(history) <= 6
