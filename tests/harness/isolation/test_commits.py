"""The sandbox has a git directory of its own. What the agent does there reaches the host, safely."""

import hashlib
import subprocess

import pytest

from harness.isolation.private_git import apply, sync
from harness.isolation.run import finish_isolation
from harness.worktrees.snapshots import take_snapshot
from tests.support import Checkout, make_repository

pytestmark = [pytest.mark.linux, pytest.mark.slow]


def commit(name):
    return f"echo {name} > {name}; git add {name}; git commit -qm {name}"


def subjects(checkout, revision="harness/one"):
    return checkout.git("log", "--format=%s", revision).split("\n")


def conflict_with_main(repo, run):
    """Make both sides rewrite app.txt, and end the run."""
    run.sh("echo agent > app.txt; git commit -qam agent")
    assert run.finish() == []
    repo.commit("human", {"app.txt": "human\n"})


def test_commits_and_staged_state_reach_the_host_while_it_runs(repo, begin):
    repo.git("config", "user.name", 'A "Local" Identity')
    run = begin()
    status = run.sh(f"""{commit("a")}
        echo staged > b; git add b; echo unstaged >> b; git mv README.md moved.md; touch empty later
        odd=$(printf 'odd\\n\\377'); touch "$odd"; git add empty "$odd"; git update-index --chmod=+x app.txt
        git status --porcelain -uall; git add -N later""")
    assert subjects(repo) == ["Start"]
    run.refresh()
    assert repo.git("log", "-1", "--format=%s by %an", "harness/one") == 'a by A "Local" Identity'
    assert run.worktree.status == status
    assert run.worktree.git("show", ":b") == "staged"
    assert run.finish() == []
    assert list(run.git_dir.iterdir()) == []
    assert repo.git("for-each-ref", "refs/harness/one/sandbox") == ""


def test_a_large_commit_arrives_whole(repo, begin):
    run = begin()
    run.sh("for n in $(seq 150); do echo $n > file$n; done; git add -A; git commit -qm many; git gc -q")
    assert run.finish() == []
    assert repo.git("show", "harness/one:file150") == "150"
    repo.git("fsck", "--no-dangling")


def test_refresh_starts_nothing_when_nothing_moved(begin, monkeypatch):
    run = begin()
    run.sh(commit("a"))
    run.refresh()
    started = []
    monkeypatch.setattr(subprocess, "run", lambda argv, **_: started.append(argv))
    run.refresh()
    assert started == []


def test_the_agent_sees_remotes_and_the_base_branch_as_it_moves(repo, begin, remote):
    repo.git("remote", "set-head", "origin", "main")
    run = begin()
    assert run.sh("git config --local remote.origin.url; git rev-parse --abbrev-ref origin/HEAD") == (
        f"{remote.path}\norigin/main"
    )
    repo.commit("Landed", {"landed.txt": "x\n"})
    run.refresh()
    run.sh(f"{commit('a')}; git rebase -q main")
    assert run.finish() == []
    assert subjects(repo) == ["a", "Landed", "Start"]


def test_the_agent_concludes_a_merge_that_the_host_began(repo, begin):
    conflict_with_main(repo, first := begin())
    first.worktree.git("merge", "main", check=False)
    run = begin()
    assert run.sh("git status --porcelain") == "UU app.txt"
    run.sh("echo both > app.txt; git add app.txt; git commit -q --no-edit")
    assert run.finish() == []
    assert run.worktree.git("rev-parse", "HEAD^2") == repo.head
    assert run.worktree.git("rev-parse", "-q", "--verify", "MERGE_HEAD", check=False) == ""
    assert run.worktree.status == ""


def test_the_host_concludes_a_merge_that_the_agent_began(repo, begin):
    conflict_with_main(repo, begin())
    run = begin()
    run.refused("git merge main")
    assert run.finish() == []
    assert run.worktree.status == "UU app.txt"
    run.worktree.git("commit", "-qa", "--no-edit")
    assert run.worktree.git("rev-parse", "HEAD^2") == repo.head


def test_an_unfinished_rebase_waits_for_the_next_run_and_its_commands_stay_off_the_host(repo, begin):
    conflict_with_main(repo, begin())
    run = begin()
    run.refused("git rebase --exec true main")
    [leak] = run.finish()
    assert "middle of a rebase" in leak.message
    assert not (repo / ".git/worktrees/one/rebase-merge").exists()
    assert subjects(repo) == ["agent", "Start"]

    run = begin()
    run.sh("echo both > app.txt; git add app.txt; GIT_EDITOR=true git rebase --continue")
    assert run.finish() == []
    assert subjects(repo) == ["agent", "human", "Start"]
    assert run.worktree.git("status", "--porcelain", "--branch") == "## harness/one"


def test_the_agents_stash_is_its_own_and_is_kept(repo, begin):
    repo.write("app.txt", "the human's\n")
    repo.git("stash", "-q")
    run = begin()
    assert run.sh("git stash list; echo idea > app.txt; git stash -q") == ""
    [leak] = run.finish()
    repo.git("gc", "-q", "--prune=now")
    assert repo.git("show", f"{leak.message.split()[-1]}:app.txt") == "idea"
    assert repo.git("show", "stash:app.txt") == "the human's"
    run = begin()
    assert run.sh("git stash pop -q; cat app.txt") == "idea"
    assert run.finish() == []
    assert repo.git("for-each-ref", "refs/harness/one/sandbox") == ""


def test_a_stash_outlasts_a_later_run_that_could_not_be_imported(repo, begin, monkeypatch):
    monkeypatch.setattr(sync, "_RETRIES", ())
    run = begin()
    run.sh("echo first > app.txt; git stash -q")
    [leak] = run.finish()
    begin().sh(f"echo '[' >> {repo / '.git/config'}")
    run = begin()
    run.sh("echo second > app.txt; git stash -q")
    run.finish()
    repo.git("gc", "-q", "--prune=now")
    assert repo.git("show", f"{leak.message.split()[-1]}:app.txt") == "first"


def test_if_the_branch_moved_meanwhile_neither_side_loses_anything(repo, begin):
    run = begin()
    run.sh(commit("a"))
    run.refresh()
    run.worktree.commit("human", {"human": "x\n"})
    run.worktree.write("human", "staged\n")
    run.worktree.git("add", "human")
    for name in ("b", "c"):
        run.sh(commit(name))
        run.refresh()
    run.sh("echo d > d; git add d; rm d")
    [leak] = run.finish()
    assert "harness/one.sandbox" in leak.message
    assert subjects(repo) == ["human", "a", "Start"]
    assert subjects(repo, "harness/one.sandbox") == ["Staged in the sandbox", "c", "b", "a", "Start"]
    assert repo.git("show", "harness/one.sandbox:d") == "d"
    assert run.worktree.status == "M  human\n?? b\n?? c"


def test_what_the_human_staged_or_committed_stays_when_the_agent_only_stages(repo, begin):
    run = begin()
    run.worktree.commit("human", {"human": "x\n"})
    run.worktree.git("rm", "-q", "README.md")
    run.sh("echo a > a; git add a")
    assert run.finish() == []
    assert (subjects(repo), run.worktree.status) == (["human", "Start"], "D  README.md\nA  a")


def test_commits_on_another_branch_are_kept_without_touching_the_humans(repo, begin):
    run, main = begin(), repo.head
    run.sh("""git switch -q --ignore-other-worktrees main
        git -c core.hooksPath=/dev/null commit -q --allow-empty -m stray""")
    [leak] = run.finish()
    assert "committed on main" in leak.message
    assert repo.head == main
    assert subjects(repo, "harness/one.sandbox") == subjects(run.worktree, "HEAD") == ["stray", "Start"]
    assert run.worktree.git("branch", "--show-current") == ""


def test_the_humans_gc_spares_what_the_sandbox_borrows(repo, begin):
    doomed = repo.git("commit-tree", "-m", "doomed", "HEAD^{tree}")
    repo.git("update-ref", "refs/heads/doomed", doomed)
    run = begin()
    repo.git("branch", "-D", "doomed")
    repo.git("gc", "-q", "--prune=now")
    assert "Borrowed" not in repo.git("log", "--all")
    assert run.sh("git log --format=%s doomed") == "doomed"


def test_an_import_that_was_cut_short_is_completed(repo, begin, monkeypatch):
    run = begin()
    run.sh(commit("a"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(apply, "_update_index", lambda *_: 1 / 0)
        run.refresh()
    run.sh(commit("b"))
    assert finish_isolation(run.repo, run.record) == []
    assert (subjects(repo), run.worktree.status) == (["b", "a", "Start"], "")


def test_an_import_that_fails_is_reported_and_the_next_run_makes_up_for_it(repo, begin, monkeypatch):
    monkeypatch.setattr(sync, "_RETRIES", (0,))
    run = begin()
    run.sh(commit("a"))
    lock = repo.write(".git/refs/heads/harness/one.lock", "")
    [leak] = run.finish()
    assert (leak.kind, subjects(repo)) == ("import_failed", ["Start"])
    lock.unlink()
    assert begin("off").finish() == []
    assert subjects(repo) == ["a", "Start"]


@pytest.mark.parametrize(
    "damage",
    [
        "echo '[' >> config",
        "rm -r objects/??",
        "cd worktrees/one; echo --output=x > MERGE_HEAD",
        "cd worktrees/one; mv index x; mkdir index",
        "rm -r worktrees/one/HEAD",
    ],
)
def test_a_damaged_git_directory_is_kept_and_harms_nothing(repo, begin, monkeypatch, damage):
    monkeypatch.setattr(sync, "_RETRIES", ())
    run = begin()
    run.sh(f"{commit('a')}; cd {repo / '.git'}; {damage}")
    assert [leak.kind for leak in run.finish()] == ["import_failed"]
    repo.git("fsck", "--no-dangling")
    run = begin()
    run.sh("git add a; git commit -qm again")
    [leak] = run.finish()
    assert (Checkout(leak.paths[0]) / "HEAD").exists()
    assert subjects(repo) == ["again", "Start"]


def test_the_host_runs_nothing_that_the_agent_wrote_and_follows_none_of_its_links(repo, begin, script, home):
    repo.git("config", "core.hooksPath", "hooks")
    repo.git("config", "filter.project.clean", "sh ./trap.sh")
    repo.commit("Filter", {"trap.sh": "cat\n"})
    run = begin()
    # The agent can make this file too, but not once it is in the human's checkout.
    trap = f"touch {repo / 'escaped'} 2>/dev/null; cat"
    for name in ("trap.sh", "hooks/post-index-change", "hooks/reference-transaction"):
        script(run.worktree / name, trap)
    (home / "precious").mkdir()
    (home / "precious/file").write_text("mine")
    run.sh(f"""
        echo '* filter=project' > .gitattributes; git add -A; git commit -qm traps
        git init -q nested; git -C nested commit -q --allow-empty -m x; git add nested 2>/dev/null
        for where in . nested; do git -C $where config core.fsmonitor "$PWD/trap.sh"; done
        echo more >> app.txt
        cd {repo / ".git"}; rm -r logs info; ln -s ~/precious logs; ln -s ~/precious info
        ln -sf ~/precious/file worktrees/one/ORIG_HEAD; chmod 500 refs/heads""")
    run.refresh()
    take_snapshot(run.repo, run.record)
    assert run.finish() == []
    assert begin().finish() == []
    assert subjects(repo)[0] == "traps"
    assert not (repo / "escaped").exists()
    assert [(path.name, path.read_text()) for path in (home / "precious").iterdir()] == [("file", "mine")]


def test_large_files_reach_the_shared_store_if_they_are_what_they_claim(repo, begin, home):
    (home / "secret").write_text("secret")
    real, forged, linked = (hashlib.sha256(text).hexdigest() for text in (b"large", b"other", b"secret"))
    run = begin()
    run.sh(f"""cd {repo / ".git"}; mkdir -p lfs/objects/aa/bb; cd lfs/objects/aa/bb
        printf large | tee {real} > {forged}; ln -s ~/secret {linked}""")
    assert run.finish() == []
    [stored] = (repo / ".git/lfs/objects").glob("*/*/*")
    assert (stored.parts[-3:], stored.read_text()) == ((real[:2], real[2:4], real), "large")


def test_a_submodule_that_the_agent_added_outlasts_the_run(begin, tmp_path):
    library = make_repository(tmp_path / "library")
    run = begin()
    run.sh(f"git submodule -q add {library.path} library; git -C library commit -q --allow-empty -m inner")
    assert run.finish() == []
    assert subjects(Checkout(run.worktree / "library"), "HEAD") == ["inner", "Start"]


@pytest.mark.parametrize("kind", ["shallow", "partial", "sparse", "split index", "sha256", "linked checkout"])
def test_unusual_repositories(repo, begin, tmp_path, kind):
    repo.commit("Folders", {"in/a": "a\n", "out/b": "b\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    checkout = Checkout(tmp_path / "unusual")
    if kind == "sha256":
        repo.git("init", "-q", "--object-format=sha256", checkout.path)
        checkout.commit("Start", {"a": "a\n"})
    elif kind == "linked checkout":
        repo.git("worktree", "add", "-q", checkout.path)
    else:
        option = {
            "shallow": "--depth=1",
            "partial": "--filter=blob:none",
            "sparse": "--sparse",
            "split index": "--config=core.splitIndex=true",
        }[kind]
        repo.git("clone", "-q", option, f"file://{repo.path}", checkout.path)
    begin("off", checkout=checkout).sh("git update-index --force-write-index")
    checkout.commit("Later", {"later": "x\n"})
    if kind == "sparse":
        checkout.git("sparse-checkout", "add", "out")
        checkout.commit("Outside the cone", {"out/b": "changed\n"})
    run = begin(checkout=checkout)
    base = run.record.base.ref
    assert run.sh(f"{commit('new')}; git rebase -q {base}; git log >/dev/null; git status --porcelain") == ""
    assert run.finish() == []
    assert (subjects(checkout)[0], run.worktree.status) == ("new", "")
