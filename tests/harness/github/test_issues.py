"""Which issue `--issue` means."""

import pytest

from harness.project.repository import find_repository
from harness.workflows.pull_request import plan_pull_request
from tests.harness.github.standins import Answer, issue

NEW = ("session", "new", "--driver", "shell", "--no-start", "--issue")
FORK = {"full_name": "me/demo", "parent": {"full_name": "octo/demo"}, "has_issues": False}
DISABLED = Answer(410, {"message": "Issues are disabled for this repo"})


@pytest.fixture(autouse=True)
def fork(github, project, remote):
    """Origin is me/demo, a fork of octo/demo."""
    github.issues = [issue(7, "Typo")]
    github.others = {"/repos/me/demo": Answer(200, FORK), "/repos/me/demo/issues/7": DISABLED}
    project.git("remote", "set-url", "origin", "git@github.com:me/demo.git")
    project.git("config", f"url.{remote.path}.insteadOf", "git@github.com:me/demo.git")


def task(gz, typed):
    gz.session("work", "--issue", typed).write("work.txt", "x")
    return gz.json("session", "read", "work")["task"]


@pytest.mark.parametrize(
    "typed", ["7", " #7", "octo/demo#7", "https://github.com/octo/demo/issues/7/?x=1#issuecomment-12"]
)
def test_the_upstreams_issue_is_read_and_later_closed(gz, writer, typed):
    assert "issue #7 of octo/demo" in task(gz, typed)
    request = plan_pull_request(find_repository(), "work", repository="octo/demo").request
    assert (request.title, request.body) == ("Typo", "Closes #7")


def test_a_pull_request_in_the_fork_names_the_upstream(gz, github, writer):
    github.others["/repos/me/demo/pulls"] = Answer(200, [])
    task(gz, 7)
    shown = gz("session", "pr", "work", code=1).stderr
    assert "Closes octo/demo#7" in shown and "add --repo octo/demo" in shown


def test_the_upstream_remote_comes_before_the_parent(gz, github, project):
    project.git("remote", "add", "upstream", "https://github.com/first/demo")
    github.others["/repos/first/demo/issues/7"] = Answer(200, issue(7))
    assert "of first/demo" in task(gz, 7)


@pytest.mark.parametrize(
    ("answer", "has_issues", "meant"),
    [
        (Answer(200, issue(7)), True, "me/demo"),
        (Answer(404), True, "octo/demo"),
        (Answer(200, issue(7, pull_request={})), False, "octo/demo"),
    ],
)
def test_only_an_issue_of_the_forks_own_comes_first(gz, github, answer, has_issues, meant):
    github.others["/repos/me/demo"] = Answer(200, FORK | {"has_issues": has_issues})
    github.others["/repos/me/demo/issues/7"] = answer
    assert f"of {meant}" in task(gz, 7)


def test_an_origin_that_cannot_be_seen_is_not_passed_over(gz, github, project):
    project.git("remote", "add", "upstream", "https://github.com/octo/demo")
    github.others = {}
    assert "issue #7 of me/demo" in gz.error(*NEW, 7)["message"]


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "0",
        "-1",
        "seven",
        "٧",
        "demo#7",
        "octo/..#7",
        "octo/demo",
        "https://gitlab.com/octo/demo/issues/7",
    ],
)
def test_what_names_no_issue_here_is_refused_before_any_request(gz, github, typed):
    assert gz.error(*NEW, typed, code=2)["hints"] and github.requests == []
