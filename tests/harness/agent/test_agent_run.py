import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.agent.keys import endpoint
from harness.core.errors import InputError
from orchy.agent.messages import parse_reply
from tests.harness.github.standins import HANG_UP, READ_TOKEN, Answer, call, issue, reply

QUESTION = ("agent", "run", "what is 17 plus 25, and what time is it?")
KEY = "sk-model-0123456789"


def test_a_question_that_needs_tools_takes_two_turns(gz, model, user_log):
    model.will(reply(call("add", a=17, b=25), call("now")), reply("42, and it is noon."))
    result = gz(*QUESTION, "--json")
    report = json.loads(result.stdout)
    assert (report["answer"], report["turns"], report["stop_reason"]) == ("42, and it is noon.", 2, "stop")
    assert report["tool_calls"][0] == {
        "name": "add",
        "arguments": {"a": 17, "b": 25},
        "result": '{"sum": 42}',
        "ok": True,
    }
    assert [made["result"] for made in report["tool_calls"]] == model.results
    assert datetime.fromisoformat(json.loads(model.results[1])["utc"]) <= datetime.now(UTC)
    assert report["usage"] == {"input_tokens": 200, "output_tokens": 40, "cost_usd": None}
    assert "Use the tools for facts" in model.messages[0]["content"]
    assert (
        " ".join(model.offered) == "add now reverse read_file list_files search list_open_issues list_commits"
    )
    assert "turn 1: finish_reason=tool_calls; calls add, now; 100 tokens in, 20 out" in result.stderr
    logged = [
        (d["turn"], d["finish_reason"], len(d["tool_calls"]), d["usage"]["input_tokens"])
        for d in (e["data"] for e in user_log())
    ]
    assert logged == [(1, "tool_calls", 2, 100), (2, "stop", 0, 100)]


def test_a_question_that_needs_none_takes_one(gz, model):
    model.will(reply("I am \x1b[31mthe built-in agent."))
    assert (
        gz("agent", "run", "who are you?", "--model", "other").stdout == "I am \\x1b[31mthe built-in agent.\n"
    )
    assert [request.body["model"] for request in model.requests] == ["other"]


def test_max_turns_stops_it(gz, model):
    model.will(reply(call("add", a=17, b=25), call("now")), reply("42"))
    report = gz.json(*QUESTION, "--max-turns", 1, code=4)
    assert (report["stop_reason"], report["turns"], len(model.requests)) == ("max_turns", 1, 1)


def test_a_bad_call_becomes_a_message_to_the_model(gz, model, github):
    github.issues = [issue(1)]
    expected = [
        (call("add", '{"a": 1, '), "not valid JSON"),
        (call("add", "[1]"), "one JSON object"),
        (call("add", a="x"), "b: Field required"),
        (call("write_file", path="x", content="x"), "no tool named 'write_file'"),
        (call("list_commits", repository="octo/gone"), "error (not_found)"),
        (call("list_open_issues", owner="octo", repository="demo"), "Issue 1"),
        (call("now", ""), "utc"),
        (call("now", "null"), "utc"),
        (call("reverse", {"text": "añb"}) | {"id": None}, "bña"),
    ]
    reasoning = [{"type": "reasoning.encrypted", "data": "opaque"}]
    model.will(
        reply(*(made for made, _ in expected), finish="tool", reasoning_details=reasoning), reply("Done.")
    )
    assert gz.json(*QUESTION)["answer"] == "Done."
    for (_, words), result in zip(expected, model.results, strict=True):
        assert words in result
    assert model.messages[2]["reasoning_details"] == reasoning
    assert model.messages[2]["tool_calls"][0]["function"]["arguments"] == "{}"


@given(st.text() | st.from_regex(r'\{"a": ?(1|NaN|1e999|"x"|\[)\}?', fullmatch=True))
def test_whatever_the_arguments_the_history_holds_a_json_object(arguments):
    parsed = parse_reply(reply(call("add", arguments)).body)
    replayed = parsed.message["tool_calls"][0]["function"]["arguments"]
    assert json.loads(replayed, parse_constant=pytest.fail) == parsed.calls[0].arguments
    assert isinstance(parsed.calls[0].arguments, dict)


def test_a_reply_that_was_cut_off_runs_no_tool(gz, model):
    model.will(reply("I will", call("now"), finish="length"))
    report = gz.json(*QUESTION, code=4)
    assert (report["stop_reason"], report["answer"], report["tool_calls"]) == ("length", "I will", [])


@pytest.mark.parametrize(
    ("answer", "requests", "words"),
    [
        (Answer(200, {"error": {"code": 400, "message": "no such model"}}), 1, "no such model"),
        (Answer(200, {"error": {"code": 502, "message": "provider down"}}), 4, "provider down"),
        (
            Answer(200, {"choices": [{"error": {"message": "mid-reply"}, "message": {"content": "x"}}]}),
            1,
            "mid-reply",
        ),
        (reply(call("now"), finish="error"), 1, "middle of the reply"),
        (reply(finish="content_filter"), 1, "content filter"),
        (reply(""), 4, "empty"),
        (Answer(200, '{"choices": [{"mess'), 4, "no chat completion"),
        (HANG_UP, 4, "connection"),
        (Answer(401, {"error": {"message": f"Bad key {KEY}"}}), 1, "set GZ_IA_AGENT_API_KEY"),
        (Answer(402, {"error": {"message": "No credit"}}), 1, "add credit"),
        (Answer(429, {}, {"Retry-After": 3600}), 1, "try again in 3600 s"),
    ],
)
def test_a_failing_server_ends_the_run_with_its_reason(gz, model, monkeypatch, answer, requests, words):
    monkeypatch.setenv("GZ_IA_AGENT_API_KEY", KEY)
    model.will(*[answer] * 9)
    result = gz(*QUESTION, "--json", code=4)
    report = json.loads(result.stdout)
    assert (report["stop_reason"], report["tool_calls"], len(model.requests)) == ("error", [], requests)
    assert words in result.stderr and KEY not in result.stdout + result.stderr
    assert model.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_it_waits_as_long_as_it_is_told(gz, model, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("orchy.agent.client.asyncio.sleep", sleep)
    model.will(
        Answer(429, {}, {"Retry-After": 7}), Answer(503, {}, {"retry-after-ms": 1500}), reply("Hello.")
    )
    assert gz.json(*QUESTION)["turns"] == 1
    assert [wait for wait in waits if wait] == [7, 1.5]


def test_openrouter_is_the_default_and_alone_gets_its_key(gz, model, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    model.will(reply("Hello."))
    gz(*QUESTION)
    assert "Authorization" not in model.requests[0].headers
    monkeypatch.delenv("GZ_IA_AGENT_BASE_URL")
    assert (endpoint().base_url, endpoint().key) == ("https://openrouter.ai/api/v1", KEY)
    monkeypatch.delenv("GZ_IA_AGENT_MODEL")
    with pytest.raises(InputError, match="GZ_IA_AGENT_MODEL"):
        endpoint()
    monkeypatch.delenv("OPENROUTER_API_KEY")
    with pytest.raises(InputError, match="OPENROUTER_API_KEY"):
        endpoint()


def test_no_key_reaches_the_model(gz, model, project, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", READ_TOKEN)
    project.write("notes.txt", f"token: {READ_TOKEN}\n")
    model.will(reply(call("read_file", path="notes.txt")), reply("Done."))
    gz("agent", "run", f"Is {READ_TOKEN} in notes.txt?")
    assert "token: [masked GITHUB_TOKEN]" in model.results[0] and READ_TOKEN not in str(model.messages)
