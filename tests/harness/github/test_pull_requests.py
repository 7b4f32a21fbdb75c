from datetime import UTC, datetime

import pytest

from harness.project.repository import find_repository
from harness.workflows.pull_push import open_pull_request
from harness.workflows.pull_request import plan_pull_request
from tests.harness.github.standins import WRITE_TOKEN, Answer, issue

PR = ("session", "pr", "work", "--yes")
BRANCH = "harness/work"

pytestmark = [pytest.mark.usefixtures("writer"), pytest.mark.slow]


@pytest.fixture
def work(gz, remote):
    work = gz.session("work", "-p", "Add a feature\n\nIn detail.")
    work.write("feature.txt", "one\n")
    return work


def branches(remote):
    return remote.git("for-each-ref", "--format=%(refname:short)").split()


def test_all_of_the_work_is_sent_and_nothing_else(gz, github, project, remote, tmp_path):
    project.commit("Include", {".worktreeinclude": ".env\n"})
    project.git("push", "-q", "origin", "main")
    project.write(".env", "SECRET=1\n")
    work = gz.session("work", "-p", "Add a feature\n\nIn detail.")
    work.git("add", "-f", ".env")
    work.commit("Oops", {"committed.txt": "a\n"})
    work.git("commit", "-qm", "Add the secret")
    work.git("tag", "-am", "tag", "v1")
    work.write("loose.txt", "b\n")
    project.git("config", "push.followTags", "true")
    for hook in ("pre-push", "reference-transaction", "pre-commit", "commit-msg"):
        project.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {tmp_path}/ran\n").chmod(0o755)
    before = (project.head, project.status, work.head, work.status)

    result = gz(*PR, "--body", "Please look.", "--draft")

    for shown in ("octo/demo", "maintainer", "committed.txt", "loose.txt", "│ Please look.", "not reviewed"):
        assert shown in result.stderr
    assert "pull/100" in result.stdout
    mentions = [line for line in result.stderr.splitlines() if ".env" in line]
    assert mentions == ["warning: .env is left out: it came from .worktreeinclude"]
    assert remote.git("diff", "--name-only", "main", BRANCH).split() == ["committed.txt", "loose.txt"]
    assert remote.git("log", "--format=%an: %s", f"main..{BRANCH}") == "Test User: Add a feature"
    assert ".env" not in remote.git("rev-list", "--objects", "--all").split()
    assert branches(remote) == [BRANCH, "main"] and not (tmp_path / "ran").exists()
    assert (project.head, project.status, work.head, work.status) == before
    (write,) = github.writes
    assert write.body == {
        "title": "Add a feature",
        "body": "Please look.",
        "head": BRANCH,
        "base": "main",
        "draft": True,
    }
    assert write.headers["Authorization"] == f"Bearer {WRITE_TOKEN}"
    logged = [
        (event["data"]["action"], event["data"]["outcome"])
        for event in project.events("work", "github.write")
    ]
    assert logged[1::2] == [("push", "sent"), ("pull_request", "sent")]


def test_what_changes_after_the_preview_is_not_sent(work, remote):
    repo = find_repository()
    plan = plan_pull_request(repo, "work")
    work.write("feature.txt", "changed behind the human's back\n")
    open_pull_request(repo, plan)
    assert remote.git("show", f"{BRANCH}:feature.txt") == "one"


def test_repeating_it_sends_only_what_is_new(gz, github, work, remote):
    first = gz.json(*PR)
    assert gz.json("session", "pr", "work") == first | {"pushed": False, "created": False}
    work.write("feature.txt", "two\n")
    second = gz.json(*PR)
    assert (second["pushed"], second["created"], second["url"]) == (True, False, first["url"])
    assert remote.git("rev-list", f"main..{BRANCH}").split() == [second["commit"], first["commit"]]
    assert len(github.writes) == 1


def test_repeating_it_finishes_after_a_failure(gz, github, work):
    github.write_script.append(Answer(422, {"message": "Validation Failed"}))
    assert "is pushed; to finish" in gz(*PR, code=2).stderr
    finished = gz.json(*PR)
    assert (finished["pushed"], finished["created"]) == (False, True)


def test_a_refusal_pushes_nothing(gz, github, work, remote, monkeypatch):
    assert gz.error("session", "pr", "work")["kind"] == "confirmation_required"
    assert "no branch nowhere" in gz.error(*PR, "--base", "nowhere", code=2)["message"]
    assert "is the base" in gz.error(*PR, "--branch", "main", code=2)["message"]
    assert "cannot name a branch" in gz.error(*PR, "--branch", "a b", code=2)["message"]
    assert "no remote named" in gz.error(*PR, "--remote", "nowhere", code=2)["message"]
    monkeypatch.delenv("GZ_IA_GITHUB_WRITE_TOKEN")
    assert gz.error(*PR)["kind"] == "auth"
    (work / "feature.txt").unlink()
    assert gz.error(*PR)["kind"] == "no_changes"
    monkeypatch.setenv("GZ_IA_SESSION", "work")
    assert gz.error(*PR)["kind"] == "human_only"
    assert (branches(remote), github.writes) == (["main"], [])


def test_a_rejected_push_opens_nothing(gz, github, work, remote):
    remote.write("hooks/pre-receive", "#!/bin/sh\necho protected\nexit 1\n").chmod(0o755)
    assert "protected" in gz.error(*PR)["message"]
    assert github.writes == []


def test_commits_that_someone_else_pushed_are_never_overwritten(gz, project, work, remote):
    gz(*PR)
    project.git("checkout", "-q", "--detach", f"origin/{BRANCH}")
    theirs = project.commit("A reviewer's fix", {"fix.txt": "x\n"})
    project.git("push", "-q", "origin", f"HEAD:{BRANCH}")
    work.write("more.txt", "y\n")
    assert gz.error(*PR)["kind"] == "diverged"
    assert remote.git("rev-parse", BRANCH) == theirs
    work.commit()
    work.git("pull", "-q", "--no-rebase", "--no-edit", "origin", BRANCH)
    gz(*PR)
    assert remote.git("diff", "--name-only", "main", BRANCH).split() == ["feature.txt", "fix.txt", "more.txt"]


def test_the_humans_unpushed_commits_are_named(gz, project, remote):
    project.commit("My private experiment", {"mine.txt": "x\n"})
    gz.session("work").write("feature.txt", "one\n")
    shown = gz("session", "pr", "work", code=1).stderr
    assert "also sends 1 commit of yours" in shown and "My private experiment" in shown


def test_a_fork_and_a_detached_base(gz, github, project, remote):
    project.git("remote", "add", "mine", "https://github.com/me/demo")
    project.git("remote", "set-url", "--push", "mine", remote.path)
    gz.session("work", "--base", project.head).write("feature.txt", "one\n")
    gz(*PR, "--remote", "mine", "--repo", "octo/demo", "--branch", "feature")
    assert (github.writes[0].body["head"], github.writes[0].body["base"]) == ("me:feature", "main")


def test_an_issue_is_closed_only_where_it_lives(gz, github, remote):
    github.issues = [issue(7, "Typo")]
    github.others["/repos/upstream/demo/pulls"] = Answer(200, [])
    gz.session("work", "--issue", 7).write("feature.txt", "one\n")
    request = plan_pull_request(find_repository(), "work", repository="upstream/demo").request
    assert (request.title, request.body) == ("Typo", "Closes octo/demo#7")


def test_a_wide_space_in_anyones_branch_does_no_harm(gz, project, work):
    for name in ("no\u00a0break", "line\u2028end", "wide\u3000space"):
        project.git("push", "-q", "origin", f"main:refs/heads/{name}")
    assert gz.json(*PR, "--base", "line\u2028end")["created"]


def test_a_fork_in_the_same_organization_is_named_in_full(gz, github, project, work, remote):
    project.git("remote", "add", "fork", "https://github.com/octo/demo-fork")
    project.git("remote", "set-url", "--push", "fork", remote.path)
    sibling = {"label": f"octo:{BRANCH}", "repo": {"full_name": "octo/demo"}}
    github.pulls.append({"number": 1, "html_url": "not ours", "state": "open", "head": sibling})
    command = (*PR, "--remote", "fork", "--repo", "octo/demo")
    assert [gz.json(*command)["number"] for _ in range(2)] == [101, 101]
    (write,) = github.writes
    assert (write.body["head"], write.body["head_repo"]) == (f"octo:{BRANCH}", "octo/demo-fork")


@pytest.mark.parametrize("old", ["me/demo", "octo/old"])
@pytest.mark.parametrize("named", [(), ("--repo", "octo/demo")])
def test_a_renamed_or_transferred_repository_goes_by_its_present_name(
    gz, github, project, work, remote, old, named
):
    project.git("remote", "set-url", "origin", f"git@github.com:{old}")
    project.git("config", f"url.{remote.path}.insteadOf", f"git@github.com:{old}")
    github.others[f"/repos/{old}"] = Answer(301, {}, {"Location": "/repos/octo/demo"})
    assert "git remote set-url origin" in gz(*PR, *named).stderr
    assert not gz.json(*PR, *named)["created"]
    (write,) = github.writes
    assert (write.path, write.body["head"], "head_repo" in write.body) == (
        "/repos/octo/demo/pulls",
        BRANCH,
        False,
    )


def squash(github, remote, branch=BRANCH, *, delete=True):
    """Merge the latest pull request, as GitHub's button does."""
    pull = github.pulls[-1]
    pull["head"]["sha"] = remote.git("rev-parse", branch)
    commit = remote.git("commit-tree", f"{branch}^{{tree}}", "-p", "main", "-m", "Squashed")
    remote.git("update-ref", "refs/heads/main", commit)
    pull |= {"state": "closed", "merged_at": datetime.now(UTC).isoformat(), "merge_commit_sha": commit}
    if delete:
        remote.git("branch", "-D", branch)


@pytest.mark.parametrize(("branch", "delete"), [(BRANCH, True), (BRANCH, False), ("other", True)])
def test_merged_work_is_never_proposed_again(gz, github, work, remote, branch, delete):
    first = gz.json(*PR, "--branch", branch)
    squash(github, remote, branch, delete=delete)
    before = branches(remote)
    assert gz.json(*PR) == first | {"pushed": False, "created": False, "merged": True}
    assert "pull/100 was merged" in gz(*PR, "--branch", "new").stdout
    assert (len(github.writes), branches(remote)) == (1, before)


def test_work_that_was_proposed_by_hand_counts_too(gz, github, work, remote):
    work.commit()
    work.git("push", "-q", "origin", BRANCH)
    github.pulls.append({"number": 5, "html_url": "by hand", "head": {"label": f"octo:{BRANCH}"}})
    squash(github, remote)
    assert gz.json(*PR)["merged"] and github.writes == []


@pytest.mark.parametrize(
    ("delete", "withheld"), [(True, {}), (False, {}), (True, {"merge_commit_sha": None})]
)
def test_later_work_is_proposed_alone_after_a_sync(gz, github, project, work, remote, delete, withheld):
    gz(*PR)
    squash(github, remote, delete=delete)
    github.pulls[0] |= withheld
    work.write("later.txt", "two\n")
    refusal = gz.error(*PR)
    assert refusal["kind"] == "merged" and "gz-ia session sync work" in refusal["hints"][0]
    project.git("pull", "-q", "origin", "main")
    gz("session", "sync", "work")
    assert gz.json(*PR)["number"] == 101
    assert remote.git("diff", "--name-only", f"main...{BRANCH}") == "later.txt"


@pytest.mark.parametrize("merged_at", [None, "2020-01-01T00:00:00Z"])
def test_a_closed_pull_request_or_an_older_sessions_is_only_mentioned(gz, github, work, merged_at):
    head = {"label": f"octo:{BRANCH}", "sha": "1" * 40}
    github.pulls.append(
        {"number": 5, "html_url": "pull/5", "state": "closed", "merged_at": merged_at, "head": head}
    )
    result = gz(*PR)
    assert "pull/5" in result.stderr and "Opened" in result.stdout


def test_a_repository_that_is_not_there_is_noticed_before_the_push(gz, work, remote):
    assert gz.error(*PR, "--repo", "octo/typo")["kind"] == "not_found"
    assert branches(remote) == ["main"]
