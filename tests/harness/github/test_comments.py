import pytest

from tests.harness.github.standins import HANG_UP, READ_TOKEN, WRITE_TOKEN, Answer, Server
from tests.support import GZ_IA

COMMENT = ("github", "comment", "octo/demo", 7, "--body", "Fixed.\nThanks!")


def outcomes(user_log):
    return [event["data"]["outcome"] for event in user_log()]


def test_a_comment_is_shown_sent_once_and_recorded(gz, github, writer, user_log, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", READ_TOKEN)
    result = gz(*COMMENT, "--yes")
    assert result.stderr == "Comment on octo/demo#7 as maintainer:\n  │ Fixed.\n  │ Thanks!\n"
    assert "issues/7#issuecomment-1" in result.stdout
    (write,) = github.writes
    assert (write.path, write.body) == ("/repos/octo/demo/issues/7/comments", {"body": "Fixed.\nThanks!"})
    assert write.headers["Authorization"] == f"Bearer {WRITE_TOKEN}"
    assert outcomes(user_log) == ["sending", "sent"]
    assert user_log()[-1]["data"]["account"] == "maintainer" and WRITE_TOKEN not in str(user_log())


def test_the_repository_may_be_left_out_and_a_secret_is_not_posted(gz, github, writer, project):
    assert gz.json("github", "comment", "#7", "--body", f"Use {WRITE_TOKEN}", "--yes")["number"] == 7
    assert github.writes[0].body == {"body": "Use [masked GZ_IA_GITHUB_WRITE_TOKEN]"}


def test_nothing_is_sent_without_a_human(gz, github, writer, project, monkeypatch):
    assert gz.error(*COMMENT)["kind"] == "confirmation_required"
    gz.session("work")
    monkeypatch.setenv("GZ_IA_SESSION", "work")
    assert gz.error(*COMMENT, "--yes")["kind"] == "human_only"
    assert github.writes == []


def test_a_rejection_sends_no_write(github, writer, terminal, user_log, tmp_path):
    terminal.start(tmp_path, GZ_IA, *COMMENT)
    terminal.expect("Post it?")
    assert "as maintainer" in terminal.screen
    terminal.press("n")
    terminal.expect("[exit 1]")
    assert (github.writes, outcomes(user_log)) == ([], ["rejected"])


def test_the_token_for_reading_never_writes(gz, github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", WRITE_TOKEN)
    error = gz.error(*COMMENT, "--yes")
    assert error["kind"] == "auth" and "GZ_IA_GITHUB_WRITE_TOKEN" in error["message"]
    assert github.requests == []


def test_a_token_that_belongs_to_no_user_can_write(gz, github, writer):
    github.will(Answer(403, {"message": "Resource not accessible by integration"}))
    assert "as the owner of GZ_IA_GITHUB_WRITE_TOKEN" in gz(*COMMENT, "--yes").stderr
    assert len(github.writes) == 1


@pytest.mark.parametrize(
    ("number", "body"), [(0, "x"), ("seven", "x"), (7, ""), (7, " \n"), (7, "x" * 65537)], ids=range(5)
)
def test_a_bad_comment_is_refused_before_any_request(gz, github, writer, number, body):
    assert (
        gz.error("github", "comment", "octo/demo", number, "--body", body, "-y", code=2)["kind"]
        == "invalid_input"
    )
    assert github.requests == []


@pytest.mark.parametrize(
    ("answer", "kind", "outcome"),
    [
        (Answer(502), "temporary", "unknown"),
        (HANG_UP, "temporary", "unknown"),
        (Answer(200, {}), "temporary", "unknown"),
        (Answer(301, {}, {"Location": "/repos/octo/demo/issues/7/comments"}), "not_found", "failed"),
        (Answer(429), "rate_limited", "failed"),
    ],
)
def test_a_failed_write_is_never_repeated(gz, github, writer, user_log, answer, kind, outcome):
    github.write_script.append(answer)
    error = gz.error(*COMMENT, "--yes")
    assert (error["kind"], len(github.writes), outcomes(user_log)) == (kind, 1, ["sending", outcome])
    assert ("may have arrived" in str(error["hints"])) == (outcome == "unknown")


def test_a_write_follows_a_rename_but_never_to_another_server(gz, github, writer):
    moved = Answer(307, {}, {"Location": "/repos/octo/demo/issues/7/comments"})
    github.others["/repos/octo/old/issues/7/comments"] = moved
    command = ("github", "comment", "octo/old", 7, "--body", "Hello", "--yes")
    assert "issuecomment" in gz.json(*command)["url"] and github.writes[1].body == {"body": "Hello"}
    with Server() as elsewhere:
        moved.headers["Location"] = elsewhere.url
        assert gz.error(*command)["outcome"] == "failed" and elsewhere.requests == []
