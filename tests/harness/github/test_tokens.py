import os

import pytest

from harness.github.tokens import read_token
from tests.harness.github.standins import Answer, issue
from tests.support import Checkout

ISSUES = ("github", "issues", "octo/demo")
LOGIN = "gho_login_0123456789"


@pytest.fixture
def gh(tmp_path, home, monkeypatch):
    """A `gh` that is logged in everywhere, and notes how it was called."""
    folder = Checkout(tmp_path / "bin")
    folder.script("gh", f'echo "$*" >>{folder.path}/calls; echo {LOGIN}')
    monkeypatch.setenv("PATH", f"{folder.path}:{os.environ['PATH']}")
    return folder


def sent(github):
    return [request.headers.get("Authorization") for request in github.requests]


@pytest.mark.parametrize(
    ("api_url", "first", "host"),
    [
        ("https://api.github.com", 2, "github.com"),
        ("https://api.acme.ghe.com", 2, "acme.ghe.com"),
        ("https://git.example.com/api/v3", 0, "git.example.com"),
    ],
)
def test_the_order_of_the_tokens_depends_on_the_host(gh, monkeypatch, api_url, first, host):
    variables = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"]
    for name in variables:
        monkeypatch.setenv(name, name.lower())
    for name in variables[first:]:
        assert read_token(api_url, human=True).value == name.lower()
        monkeypatch.setenv(name, " ")
    assert read_token(api_url, human=True).value == LOGIN
    assert gh.read("calls") == f"auth token --hostname {host}\n"


def test_the_humans_reads_use_ghs_login(gz, github, project, gh):
    github.issues = [issue(7, f"Leaked {LOGIN}")]
    assert LOGIN not in gz(*ISSUES).stdout
    gz("github", "commits")
    gz.session("work", "--issue", 7)
    assert sent(github) == [f"Bearer {LOGIN}"] * 3
    github.will(Answer(401, {"message": "Bad credentials"}))
    assert "gh auth login" in gz(*ISSUES, code=1).stderr


def test_no_tool_agent_or_write_uses_it(gz, github, project, gh, monkeypatch):
    gz("tool", "call", "list_open_issues", "{}")
    gz("tool", "call", "list_commits", "{}")
    assert gz.error("github", "comment", 7, "--body", "x", "--yes")["kind"] == "auth"
    monkeypatch.setenv("GZ_IA_SESSION", "work")
    gz(*ISSUES)
    assert sent(github) == [None] * 3 and not (gh / "calls").exists()


def test_a_gh_that_is_logged_out_changes_nothing(gz, github, gh):
    gh.script("gh", "echo no oauth token; exit 1")
    gz(*ISSUES)
    assert sent(github) == [None]
