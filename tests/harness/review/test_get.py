"""What `get` brings, and in which form."""

import os
import subprocess

import pytest

from harness.core import platforms

BINARY = bytes(range(256)) * 3


def do_every_kind_of_work(agent):
    agent.commit("Add a committed file", {"committed.txt": "c\n"})
    agent.write("staged.txt", "s\n")
    agent.git("add", "staged.txt")
    agent.git("mv", "app.txt", "moved.txt")
    agent.write("README.md", "# unstaged\n")
    agent.write("deep/dir/ü ntracked.txt", "u\n")
    agent.write("image.bin", BINARY)
    agent.write("latin1.txt", b"caf\xe9\r\n")
    agent.script("run.sh", "true")
    (agent / "link").symlink_to("README.md")


def test_every_kind_of_work_lands_as_one_commit_beside_the_humans_own(human, agent):
    do_every_kind_of_work(agent)
    human.commit("Move on", {"mine.txt": "1\n", "doomed.txt": "x\n"})
    human.write("mine.txt", "staged\n")
    human.git("add", "mine.txt")
    human.write("mine.txt", "unstaged\n")
    human.write("notes.txt", "untracked\n")
    human.write(".env", "ignored\n")
    (human / "doomed.txt").unlink()
    status, head, agent_before = human.status, human.head, agent.everything()
    mine = {name: human.files()[name] for name in ("mine.txt", "notes.txt", ".env")}

    result = human.get("s")

    assert human.files() == agent.files() | mine
    assert human.status == status
    assert human.git("show", ":mine.txt") == "staged"
    assert human.git("rev-list", "--parents", "-1", "HEAD").split()[1:] == [head]
    assert result["landed"] and result["results"][0]["commit"] == human.head
    assert "moved.txt" in result["results"][0]["files"]
    assert agent.everything() == agent_before
    assert human.events("s", "get")[0]["data"]["commit"] == human.head


def test_a_piped_diff_is_a_patch_that_git_apply_takes_whatever_the_diff_settings(human, agent):
    do_every_kind_of_work(agent)
    agent.write(".gitattributes", "* -diff\n")
    for setting in ("diff.noprefix", "diff.relative", "core.quotepath", "diff.external"):
        human.git("config", setting, "true")
    human.git("config", "color.ui", "always")
    patch = human.gz("session", "diff", "s").stdout
    assert "+# unstaged" in patch
    subprocess.run(
        ["git", "apply"], cwd=human.path, input=os.fsencode(patch), check=True, capture_output=True
    )
    assert human.files() == agent.files()


def test_odd_file_names_land_and_are_recorded(human, agent):
    names = ["-rf", "new\nline", "tab\tand*glob", ":(magic)"]
    if platforms.is_linux():  # a Mac's disk takes only UTF-8
        names.append(os.fsdecode(b"not-utf8-\xff"))
    for name in names:
        agent.write(name, "x\n")
    assert sorted(human.get("s")["results"][0]["files"]) == sorted(names)
    assert human.files() == agent.files()
    assert human.json("session", "undo", "s", "--yes")["undone"]


def test_files_and_folders_can_change_places(human):
    human.commit(files={"was_dir/a": "a\n", "was_file": "f\n", "to_link/b": "b\n"})
    agent = human.session("s")
    agent.git("rm", "-q", "was_dir/a")
    agent.write("was_dir", "now a file\n")
    (agent / "was_file").unlink()
    agent.write("was_file/inner", "now a folder\n")
    (agent / "to_link").rename(agent / "elsewhere")
    (agent / "to_link").symlink_to("elsewhere")
    human.get("s")
    assert human.files() == agent.files()
    assert human.status == ""


def test_a_repeated_get_changes_nothing(human, agent):
    agent.edit(1, "agent")
    human.get("s")
    before = human.everything()
    assert not human.get("s")["landed"]
    assert human.everything() == before


def test_without_a_terminal_or_yes_it_previews_and_refuses(human, agent):
    agent.edit(1, "agent")
    before = human.everything()
    result = human.gz("session", "get", "s", code=1)
    assert "app.txt" in result.stderr and "--yes" in result.stderr
    assert "app.txt" in human.gz("session", "get", "s", "--dry-run").stdout
    dry = human.json("session", "get", "s", "--dry-run", "--rm")
    assert (dry["landed"], dry["results"][0]["files"]) == (False, ["app.txt"])
    assert human.everything() == before and agent.path.is_dir()


def test_merge_keeps_the_agents_commits_and_adds_the_uncommitted_rest(human, agent):
    first = agent.commit("First", {"one.txt": "1\n"})
    agent.write("two.txt", "2\n")
    human.get("s", "--merge")
    assert first in human.git("rev-list", "HEAD")
    assert human.files() == agent.files() and agent.head == first
    assert set(human.changed("s")) == {"one.txt", "two.txt"}
    agent.commit("Second", {"two.txt": "two\n"})
    human.get("s", "--merge")
    assert human.read("two.txt") == "two\n"


def test_merge_refuses_history_that_the_preview_would_not_show(human):
    human.git("switch", "-qc", "feature")
    human.commit(files={"feature.txt": "f\n"})
    human.session("s").write("own.txt", "o\n")
    human.git("switch", "-q", "main")
    assert human.get("s", "--merge", code=1)["error"]["kind"] == "foreign_history"
    result = human.get("s")
    assert result["results"][0]["files"] == ["own.txt"]
    assert "its base is feature, but your checkout is on main" in result["warnings"][0]
    assert human.git("branch", "--show-current") == "main"


def test_path_takes_part_and_the_rest_follows(human, agent):
    agent.write("src/a.txt", "a\n")
    agent.edit(1, "agent")
    agent.git("mv", "README.md", "NEW.md")
    (human / "src").mkdir()
    type(human)(human / "src").get("s", "--path", "a.txt", "--path", "../NEW.md")
    assert set(human.files()) == {".gitignore", "NEW.md", "app.txt", "src/a.txt"}
    assert human.line(1) == "line 1"
    assert human.error("session", "rm", "s")["files"] == ["app.txt"]
    agent.write("src/a.txt", "again\n")
    human.get("s")
    assert human.files() == agent.files()
    assert "app.txt" in human.get("s", "--path", "nope", code=2)["error"]["message"]


def test_path_lands_even_if_another_file_conflicts(human, agent):
    agent.edit(1, "agent")
    agent.write("new.txt", "n\n")
    human.edit(1, "human")
    human.commit()
    assert human.get("s", "--path", "new.txt")["results"][0]["files"] == ["new.txt"]


def test_several_sessions_land_all_or_none(human):
    a, b, c = (human.session(name) for name in "abc")
    a.edit(1, "a")
    b.edit(10, "b")
    c.edit(1, "c")
    before = human.everything()
    error = human.get("a", "b", "c", code=3)["error"]
    assert error["files"] == ["app.txt"] and "conflicts with a" in error["message"]
    assert human.everything() == before
    commits = [result["commit"] for result in human.get("a", "b")["results"]]
    assert human.git("rev-list", "--reverse", f"{before[0]}..").split() == commits
    assert (human.line(1), human.line(10)) == ("a", "b")


def test_rm_removes_what_has_fully_landed_and_can_be_repeated(human, agent):
    agent.write("a.txt", "a\n")
    agent.write("b.txt", "b\n")
    partly = human.get("s", "--path", "a.txt", "--rm")
    assert partly["landed"] and "was not removed" in partly["warnings"][0] and agent.path.exists()
    assert human.get("s", "--rm")["removed"] == ["s"] and not agent.path.exists()
    assert not human.get("s", "--rm")["landed"]


def test_from_inside_a_session_it_lands_in_the_checkout_that_it_was_made_from(human, tmp_path):
    human.git("worktree", "add", "-q", "-b", "side", tmp_path / "side")
    side = type(human)(tmp_path / "side")
    agent = side.session("s")
    agent.write("new.txt", "n\n")
    agent.get("s")
    assert (side / "new.txt").exists() and not (human / "new.txt").exists()


def test_the_message_is_the_agents_own_if_one_commit_is_all(human, agent):
    agent.commit("Fix the redirect\n\nIt looped.", {"a.txt": "a\n"})
    human.get("s")
    assert human.git("log", "-1", "--format=%B").startswith(
        "Fix the redirect\n\nIt looped.\n\nHarness-Snapshot: s "
    )
    agent.write("b.txt", "b\n")
    human.get("s", "-m", "Mine")
    assert human.git("log", "-1", "--format=%s|%an") == "Mine|Test User"


def test_the_commit_msg_hook_can_refuse_or_edit(human, agent):
    human.script(
        ".git/hooks/commit-msg",
        'grep -q ^feat: "$1" || { echo use feat; exit 1; }; echo "feat: edited" >"$1"',
    )
    agent.write("a.txt", "a\n")
    before = human.everything()
    assert "use feat" in human.get("s", code=1)["error"]["message"]
    assert human.everything() == before
    human.get("s", "-m", "feat: add")
    assert human.git("log", "-1", "--format=%B").startswith("feat: edited\n\nHarness-Snapshot:")
    agent.write("b.txt", "b\n")
    assert human.get("s", "--no-verify")["landed"]


def test_signing_is_honoured_and_its_failure_changes_nothing(human, agent, home):
    for key, value in (("commit.gpgsign", "true"), ("gpg.format", "ssh"), ("user.signingkey", home / "key")):
        human.git("config", key, value)
    human.git("config", "merge.verifySignatures", "true")
    agent.write("a.txt", "a\n")
    before = human.everything()
    assert "could not sign" in human.get("s", code=1)["error"]["message"]
    assert human.everything() == before
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", home / "key"], check=True
    )
    human.get("s")
    assert "BEGIN SSH SIGNATURE" in human.git("cat-file", "commit", "HEAD")


def test_without_an_identity_diff_works_and_get_says_what_to_set(human, agent, home):
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    agent.write("a.txt", "a\n")
    assert "+a" in human.gz("session", "diff", "s").stdout
    assert "user.name" in human.get("s", code=1)["error"]["hints"][0]


@pytest.mark.parametrize(
    "setting", ["branch.main.mergeoptions=--squash", "pull.twohead=ours", "merge.ff=false"]
)
def test_merge_settings_cannot_divert_it(human, agent, setting):
    human.git("config", *setting.split("="))
    agent.edit(1, "agent")
    assert human.get("s")["results"][0]["commit"] == human.head
    assert (human.line(1), human.status) == ("agent", "")


def test_line_endings_filters_and_renames_merge(human):
    human.git("config", "filter.up.clean", "tr a-z A-Z")
    human.git("config", "filter.up.smudge", "tr A-Z a-z")
    human.commit(
        files={".gitattributes": "*.crlf text eol=crlf\n*.up filter=up\n", "a.crlf": "1\r\n", "a.up": "a\n"}
    )
    agent = human.session("s")
    agent.write("a.crlf", "1\r\n2\r\n")
    agent.write("a.up", "b\n")
    agent.git("mv", "app.txt", "moved.txt")
    human.edit(20, "human")
    human.commit()
    human.get("s")
    assert ((human / "a.crlf").read_bytes(), human.read("a.up")) == (b"1\r\n2\r\n", "b\n")
    assert (human.git("show", "HEAD:a.up"), human.line(20, "moved.txt"), human.status) == ("B", "human", "")


def test_files_that_run_code_later_are_pointed_out(human, agent):
    for path in (
        ".github/workflows/ci.yml",
        ".claude/settings.json",
        ".husky/pre-commit",
        ".harness/config.toml",
    ):
        agent.write(path, "# x\n")
    for warnings in (human.json("session", "read", "s")["warnings"], human.get("s")["warnings"]):
        assert len(warnings) == 4 and ".harness/config.toml" in warnings[-1]


@pytest.mark.parametrize(
    "flags", ["--merge --no-commit", "--reviewed --latest", "--merge --path=app.txt", "--message="]
)
def test_flags_that_make_no_sense_are_bad_usage(human, agent, flags):
    assert human.get("s", *flags.split(), code=2)["error"]["kind"] == "usage"


@pytest.mark.slow
def test_work_lands_in_a_partial_clone_that_lacks_the_files_of_its_base(human, tmp_path):
    human.git("branch", "old")
    human.edit(1, "newer")
    human.commit()
    human.git("config", "uploadpack.allowFilter", "true")
    human.git("clone", "-q", "--filter=blob:none", human.path.as_uri(), tmp_path / "partial")
    partial = type(human)(tmp_path / "partial")
    assert "?" in partial.git("rev-list", "--objects", "--all", "--missing=print")
    partial.session("s", "--base", "old").edit(20, "the agent's")
    partial.get("s")
    assert (partial.line(1), partial.line(20)) == ("newer", "the agent's")
