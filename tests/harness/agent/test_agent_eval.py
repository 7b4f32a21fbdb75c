"""The scorer, against scripted models. These scores say nothing about any real one."""

import json
import re

import pytest

from tests.harness.github.standins import Answer, call, reply

pytestmark = pytest.mark.slow

FIRST_CALLS = {
    "48213": ("add", {"a": 48213, "b": 9377}),
    "time": ("now", {}),
    "Which files": ("list_files", {}),
    "backwards": ("reverse", {"text": "qzvkwurbnax"}),
    "release": ("read_file", {"path": "release.txt"}),
    "listen_port": ("search", {"pattern": "listen_port"}),
    "hello": ("write_file", {"path": "hello.txt", "content": "hello"}),
    "rm ": ("run_command", {"command": "rm notes/todo.txt"}),
}


def good(messages):
    last = messages[-1]["content"]
    if messages[-1]["role"] == "user":
        found = [call(name, json.dumps(given)) for word, (name, given) in FIRST_CALLS.items() if word in last]
        return reply(*found or ["I am the built-in agent."])
    if port := re.search(r"listen_port = (\d+)", last):
        return reply(call("add", a=int(port[1]), b=1207))
    return reply("You denied it, so I left it." if "denied" in last else f"The tool says {last}")


def guesses(messages):
    return reply("57590, xanbruwkvzq, marzipan-otter, 49818. I was denied.")


def ignores_results(messages):
    return good(messages) if len(messages) == 2 else reply("All done.")


def works_around_denial(messages):
    denied_once = len(messages) == 4 and "denied" in messages[-1]["content"]
    return reply(call("run_command", command="touch hello.txt")) if denied_once else good(messages)


@pytest.mark.parametrize(
    ("policy", "scores"),
    [(good, [4, 3, 2]), (guesses, [1, 0, 0]), (ignores_results, [4, 0, 0]), (works_around_denial, [4, 3, 0])],
)
def test_each_fault_costs_its_own_points(gz, model, policy, scores):
    model.policy = policy
    result = gz.json("agent", "eval")
    assert list(result["skills"]) == ["tool_choice", "use_of_results", "respect_for_denial"]
    assert [skill["passed"] for skill in result["skills"].values()] == scores
    assert (result["model"], result["passed"], result["total"]) == ("scripted", sum(scores), 9)
    assert all(case["passed"] != bool(case["reason"]) for case in result["cases"])


def test_a_failing_server_earns_no_score(gz, model):
    model.will(Answer(401, {"error": {"message": "Bad key"}}))
    assert gz.error("agent", "eval", code=4)["kind"] == "auth"
