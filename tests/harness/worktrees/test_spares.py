"""A worktree that is made from a spare is the same as a fresh one, whatever has happened to the spare."""

import os
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.core.files import is_locked, locked, release
from harness.worktrees import spares
from tests.harness.faults.test_kills import killed_at
from tests.support import eventually

pytestmark = pytest.mark.slow

LOCK = ".git/harness/.spares.lock"


@pytest.fixture
def human(human):
    human.script("bin/run", "true")
    (human / "link").symlink_to("README.md")
    human.write("src/deep/a.txt", "one\ntwo\n")
    human.write("src/b.txt", "b\n")
    human.commit()
    human.write(".harness/config.toml", "spare = 1\n")
    yield human
    eventually(lambda: not is_locked(human / LOCK), "the background process to end")


def prepare(human):
    (spare,) = human.json("prepare")["spares"]
    return Path(spare["path"])


def on_disk(human):
    return sorted(human.path.glob(".harness/worktrees/.spare-*"))


def contents(worktree):
    """Every entry with its mode, links and bytes, and what git says of them."""
    found = {}
    for path in worktree.path.rglob("*"):
        info = path.lstat()
        if path != worktree / ".git":
            data = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(worktree.path))] = (stat.filemode(info.st_mode), info.st_nlink, data)
    index = worktree.git("ls-files", "--stage", "-v")
    return found, index, worktree.git("status", "--porcelain", "--ignored"), worktree.head


@contextmanager
def no_replacement(human):
    """As while the background process is at work."""
    with locked(human / LOCK):
        yield


def claims(human, spare, *args):
    """Make a session, compare it with one made without spares, and say whether it took the spare."""
    inode = os.path.lexists(spare) and spare.lstat().st_ino
    with no_replacement(human):
        quick = human.session("quick", *args)
    config = human.read(".harness/config.toml")
    human.write(".harness/config.toml", config.replace("spare = 1", "spare = 0"))
    assert contents(quick) == contents(human.session("fresh", *args))
    assert quick.git("branch", "--show-current") == "harness/quick"
    human.write(".harness/config.toml", config)
    return quick.path.stat().st_ino == inode


def test_new_takes_the_spare_and_it_is_replaced_in_the_background(human):
    before, spare = human.everything(), prepare(human)
    kept = (spare / "src/deep/a.txt").stat().st_ino
    assert human.json("prepare")["made"] == 0

    agent = human.as_process().session("s")

    assert (agent / "src/deep/a.txt").stat().st_ino == kept and not spare.exists()
    eventually(lambda: not is_locked(human / LOCK))
    assert human.json("prepare")["made"] == 0 and len(on_disk(human)) == 1
    assert human.everything() == before and human.changed("s") == {}
    agent.edit(1, "agent")
    human.get("s", "--rm")
    assert human.line(1) == "agent"


def test_it_holds_tracked_files_only_and_the_rest_happens_at_the_claim(human, tmp_path):
    human.configure('spare = 1\nsetup = ["echo setup >> ../../../../ran"]\n')
    human.script(".git/hooks/post-checkout", f'echo "hook $1 $3 $(basename "$PWD")" >> {tmp_path}/ran')
    human.write(".worktreeinclude", ".env\nbuild/\n")
    human.write(".env", "OLD=1\n")
    spare = prepare(human)
    assert not (spare / ".env").exists() and not (tmp_path / "ran").exists()
    human.write(".env", "NEW=1\n")
    human.write("build/out", "built from the human's later edits\n")

    assert claims(human, spare)

    assert (tmp_path / "ran").read_text().startswith(f"hook {'0' * 40} 1 quick\nsetup\n")
    agent = human / ".harness/worktrees/quick"
    for built in ("build", "build/out"):  # or make would take it for up to date
        assert (agent / built).stat().st_mtime < (agent / "app.txt").stat().st_mtime
    assert human.json("rm", "quick")["results"][0]["warnings"] == []


def test_a_stale_spare_is_brought_to_the_commit(human):
    spare = prepare(human)
    human.git("rm", "-rq", "src/deep", "link", "README.md")
    human.write("README.md/inner", "a folder now\n")
    human.write("link", "a file now\n")
    (human / "bin/run").chmod(0o644)
    human.edit(1, "newer")
    human.git("add", "-A", ":!.harness")
    human.git("commit", "-qm", "move on")
    human.edit(2, "uncommitted")

    assert claims(human, spare, "--with-changes")


def test_files_that_were_touched_are_written_again(human, tmp_path):
    for setting in ("core.trustctime false", "core.checkStat minimal"):
        human.git("config", *setting.split())
    spare = prepare(human)
    before = (file := spare / "src/deep/a.txt").stat()
    file.write_text("ONE\nTWO\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    (spare / "README.md").chmod(0o666)
    (spare / "bin/run").chmod(0o644)
    os.link(spare / "app.txt", tmp_path / "way-in")

    assert claims(human, spare)


def hide_an_edit(human, spare):
    (index,) = human.path.glob(".git/harness/.spares/*.index")
    argv = ["git", "--work-tree", spare, "update-index", "--skip-worktree", "app.txt"]
    subprocess.run(argv, cwd=human.path, env={**os.environ, "GIT_INDEX_FILE": str(index)}, check=True)
    (spare / "app.txt").write_text("hidden\n")


def swap_for_a_link(human, spare):
    spare.symlink_to(spare.rename(human.path.parent / "elsewhere"))


def plant(name):
    def change(human, spare):
        before = (folder := (spare / name).parent).stat()
        (spare / name).write_text("planted\n")
        os.utime(folder, ns=(before.st_atime_ns, before.st_mtime_ns))

    return change


CHANGES = {
    "an ignored file": plant("src/deep/.env"),
    "a .git, which git never lists": plant("src/.git"),
    "a folder's mode": lambda human, spare: (spare / "src").chmod(0o777),
    "its index": hide_an_edit,
    "a link in its place": swap_for_a_link,
    "git clean": lambda human, spare: human.git("clean", "-qfdx", "-e", "config.toml"),
    "autocrlf": lambda human, spare: human.git("config", "--global", "core.autocrlf", "true"),
    "info/attributes": lambda human, spare: human.write(".git/info/attributes", "*.txt eol=crlf\n"),
    "the user's attributes": lambda human, spare: human.write(
        "../home/.config/git/attributes", "* eol=crlf\n"
    ),
    "committed attributes": lambda human, spare: human.commit(
        files={"src/.gitattributes": "a.txt eol=crlf\n"}
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_spare_that_might_differ_is_passed_over_and_deleted(human, change):
    spare = prepare(human)
    CHANGES[change](human, spare)

    assert not claims(human, spare)

    human.write(".harness/config.toml", "")
    assert human.json("prepare") == {"spares": [], "made": 0}
    assert on_disk(human) == [] and not any((human / ".git/harness/.spares").iterdir())


def test_another_umask(human):
    spare, usual = prepare(human), os.umask(0o077)
    try:
        assert not claims(human, spare)
    finally:
        os.umask(usual)


def test_settings_that_hold_only_on_a_sessions_branch(human, home):
    (home / "crlf").write_text("[core]\nautocrlf = true\n")
    human.git("config", "includeIf.onbranch:harness/.path", home / "crlf")

    assert not claims(human, prepare(human))


def test_filters_run_at_the_claim_and_never_before(human):
    human.commit(files={".gitattributes": "src/** filter=secret\n"})
    human.script("smudge", "echo ran >> ../ran; tr a-z A-Z")
    human.git("config", "filter.secret.smudge", "./smudge")
    human.git("config", "filter.secret.clean", "tr A-Z a-z")
    human.git("config", "filter.secret.required", "true")
    spare = prepare(human)
    assert (spare / "src/b.txt").read_text() == "b\n" and not (human / "../ran").exists()
    human.git("rm", "-rqf", "src/deep")
    human.git("commit", "-qm", "leaves no empty folder")

    assert claims(human, spare)
    assert human.read(".harness/worktrees/quick/src/b.txt") == "B\n"


@pytest.mark.parametrize("then", [("set", "src"), ("disable",)])
def test_a_sparse_checkout(human, then):
    human.git("sparse-checkout", "set", "bin")
    spare = prepare(human)
    assert not (spare / "src").exists()
    human.git("sparse-checkout", *then)

    assert claims(human, spare) == (then != ("disable",))


def test_submodules_odd_names_and_a_moved_checkout(human, tmp_path):
    human.git("clone", "-q", ".", tmp_path / "library")
    human.git("submodule", "add", "-q", tmp_path / "library", "lib")
    human.write("new\nline/[x] é", "odd\n")
    human.commit()
    name = prepare(human).name
    human.path = human.path.rename(tmp_path / "moved")
    human.git("worktree", "prune")
    human.git("gc", "-q", "--prune=now")

    with no_replacement(human):
        agent = human.session("s")

    assert not (human / ".harness/worktrees" / name).exists()
    assert agent.files() == human.files() and agent.status == ""


@pytest.mark.linux
def test_a_folder_whose_name_is_not_utf8(human):
    human.commit(files={os.fsdecode(b"caf\xe9/menu"): "soup\n"})

    assert claims(human, prepare(human))


def test_two_sessions_never_take_the_same_spare(human):
    human.write(".harness/config.toml", "spare = 2\n")
    inodes = {Path(spare["path"]).stat().st_ino for spare in human.json("prepare")["spares"]}

    with no_replacement(human), ThreadPoolExecutor() as pool:
        made = list(pool.map(human.as_process().session, "abcd"))

    assert len(inodes & {agent.path.stat().st_ino for agent in made}) == 2
    assert all(agent.files() == human.files() and agent.status == "" for agent in made)


def test_it_is_no_session_and_prune_clears_it(human):
    def finding():
        checks = human.json("doctor", code=None)["checks"]
        return next(((c["status"], c["hints"]) for c in checks if c["name"] == "spares"), None)

    assert finding() == ("note", ["make them: gz-ia prepare"])
    spare = prepare(human)
    assert finding() == ("ok", [])
    assert (
        human.json("list", "--all")["sessions"] == [] and len(human.git("worktree", "list").splitlines()) == 1
    )
    human.write(".harness/config.toml", 'worktrees = "trees"\n')
    assert finding() == ("note", ["to free the disk: gz-ia prune"])

    assert [step["action"] for step in human.json("prune", "--dry-run")["actions"]] == ["clear"]
    assert spare.exists()
    human.gz("prune", "--yes")

    assert not spare.exists() and finding() is None and human.json("prune")["actions"] == []


def test_a_spare_whose_record_is_damaged(human):
    spare = prepare(human)
    next(human.path.glob(".git/harness/.spares/*.json")).write_text('{"name": 1')

    assert not claims(human, spare)

    human.gz("prune", "--yes")
    assert on_disk(human) == [] and not any((human / ".git/harness/.spares").iterdir())


def test_a_kill_at_each_step_of_making_one(human):
    step = 0
    while killed_at(step, human, "prepare", 0):
        step += 1
        with no_replacement(human):
            assert human.session(f"s{step}").files() == human.files()
    assert step >= 3 and len(on_disk(human)) == 1


def test_a_kill_at_each_step_of_the_claim(human):
    step, killed = 0, True
    while killed:
        step, spare = step + 1, prepare(human)
        with no_replacement(human):
            killed = killed_at(step, human, f"new --name s{step} --driver shell --no-start", 0)
            agent = human.session(f"s{step}")
        assert agent.files() == human.files() and agent.status == "" and agent.git("ls-files")
        assert len(human.git("worktree", "list").splitlines()) == step + 1
    assert step >= 6 and not spare.exists()
    assert on_disk(human) == []


def test_init_offers_one_in_a_large_repository(human):
    shutil.rmtree(human / ".harness")
    assert human.json("init")["proposals"] == []
    blob = human.git("rev-parse", "HEAD:app.txt")
    entries = "".join(f"100644 {blob}\tmany/{number}\n" for number in range(5000))
    subprocess.run(
        ["git", "update-index", "--index-info"], cwd=human.path, input=entries.encode(), check=True
    )

    assert "spare" in human.gz("init", "--yes").stdout
    assert "\nspare = 1\n" in human.read(".harness/config.toml")


def test_refusals(human):
    assert "spare = 1" not in human.gz("prepare").stderr
    human.write(".harness/config.toml", "spare = -1\n")
    assert human.error("prepare", code=2)["kind"] == "config"
    human.write(".harness/config.toml", "")
    assert "spare = 1" in human.gz("prepare").stderr
    human.session("s")
    assert human.error("prepare", env={"GZ_IA_SESSION": "s"})["kind"] == "human_only"
    human.write(".harness/config.toml", "spare = 1\n")
    human.git("switch", "-q", "--orphan", "empty")
    assert human.error("prepare", code=2)["kind"] == "no_commit"


def test_two_that_find_the_same_spare_fit(human, monkeypatch):
    spare, claim = prepare(human), spares._claim

    def after_another(*args):
        monkeypatch.setattr(spares, "_claim", claim)
        human.session("first")
        return claim(*args)

    monkeypatch.setattr(spares, "_claim", after_another)
    inode = spare.stat().st_ino

    assert not claims(human, spare)
    assert (human / ".harness/worktrees/first").stat().st_ino == inode


def test_a_spare_that_keeps_being_changed_is_not_made_for_ever(human, monkeypatch):
    monkeypatch.setattr(spares, "_finish_index", lambda git: (git.cwd / ".DS_Store").touch())

    assert human.error("prepare")["kind"] == "in_the_way" and on_disk(human) == []


def test_git_lfs(human):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs: install it with your package manager")
    human.git("lfs", "install")
    human.git("lfs", "track", "*.bin")
    human.write("large.bin", "content\n")
    human.commit()

    assert claims(human, prepare(human))
    assert human.read(".harness/worktrees/quick/large.bin") == "content\n"


def test_prune_right_after_new_leaves_none(human):
    human.session("s")

    assert [step["action"] for step in human.json("prune", "--yes")["actions"]] == ["clear"]

    eventually(lambda: not is_locked(human / LOCK))
    assert on_disk(human) == []


def test_one_that_is_taken_as_the_maker_finishes_is_replaced(human, monkeypatch):
    def after_a_new(lock):
        monkeypatch.setattr("harness.workflows.spares.release", release)
        human.session("s")
        release(lock)

    monkeypatch.setattr("harness.workflows.spares.release", after_a_new)

    assert human.json("prepare")["made"] == 2 and len(on_disk(human)) == 1
