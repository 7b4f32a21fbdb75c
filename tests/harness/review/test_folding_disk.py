"""Names on a real disk that ignores case or Unicode form. Each scenario has a mount namespace of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import InProcess, make_repository

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
SYSTEM_PYTHON = "/usr/bin/python3"
COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"
SCENARIOS = []


def on_disk(*kinds):
    def register(scenario):
        SCENARIOS.extend((scenario.__name__, kind) for kind in kinds)
        return scenario

    return register


def tracked(checkout):
    return set(checkout.git("ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0")[:-1])


@on_disk("case")
def names_that_collide_are_refused(human):
    pairs = [("notes.md", "NOTES.md"), ("docs/a", "Docs/b"), ("make", "Make/x"), (COMPOSED, DECOMPOSED)]
    for agent, names in zip(map(human.session, "st"), zip(*pairs, strict=True), strict=True):
        for name in names:
            agent.write(name, f"{name}\n")
    colliding = sorted(name.partition("/")[0] for pair in pairs for name in pair)
    before = human.everything()
    error = human.get("s", "t", code=1)["error"]
    assert (error["kind"], error["files"]) == ("name_collision", colliding), error
    assert human.everything() == before
    human.get("s")
    (human / "notes.md").unlink()  # the name is still taken
    assert human.get("t", code=1)["error"]["files"] == colliding


@on_disk("case")
def a_sync_refuses_folders_that_collide(human):
    human.session("s").write("docs/a", "a\n")
    human.commit(files={"Docs/b": "b\n"})
    assert human.error("session", "sync", "s")["kind"] == "name_collision"


@on_disk("form")
def only_what_the_disk_confuses_is_refused(human):
    for agent, names in zip(map(human.session, "st"), (("a", COMPOSED), ("A", DECOMPOSED)), strict=True):
        for name in names:
            agent.write(name, f"{name}\n")
    assert human.get("s", "t", code=1)["error"]["files"] == [DECOMPOSED, COMPOSED]
    human.get("s", "t", "--path", "a", "--path", "A")
    assert (human.read("a"), human.read("A"), human.status) == ("a\n", "A\n", "")


def rename_and_take_back(human, renames):
    agent = human.session("s")
    before = human.everything()
    assert human.json("session", "list")
    for old, new in renames.items():
        (agent / old).rename(agent / new)
    assert set(human.changed("s").values()) == {"renamed"}
    human.get("s")
    assert human.files() == agent.files() and tracked(human) == set(agent.files()) and human.status == ""
    human.gz("session", "undo", "s", "--yes")
    assert human.everything() == before
    work = agent.files()
    human.gz("session", "rm", "s", "--force")
    human.gz("session", "restore", "s")
    assert agent.files() == work


@on_disk("case")
def a_rename_of_case_lands(human):
    human.script("lib/run.sh", "true")
    human.commit(files={"button.tsx": "b\n", "lib/deep/x": "x\n", "lib/run.sh": human.read("lib/run.sh")})
    rename_and_take_back(human, {"button.tsx": "Button.tsx", "lib": "Lib", "Lib/deep/x": "Lib/deep/X"})


@on_disk("case", "form")
def a_rename_of_form_lands(human):
    human.commit(files={COMPOSED: "c\n", f"{DECOMPOSED}s/x": "x\n"})
    rename_and_take_back(human, {COMPOSED: DECOMPOSED, f"{DECOMPOSED}s": f"{COMPOSED}s"})


@on_disk("case")
def a_file_and_a_folder_change_places(human):
    human.commit(files={"Make": "file\n", "out/x": "x\n"})
    agent, before = human.session("s"), human.everything()
    (agent / "Make").unlink()
    shutil.rmtree(agent / "out")
    agent.write("make/all", "folder\n")
    agent.write("Out", "now a file\n")
    human.get("s")
    assert human.files() == agent.files() and tracked(human) == set(agent.files())
    human.gz("session", "undo", "s", "--yes")
    assert human.everything() == before


@on_disk("case")
def a_failed_get_puts_the_old_spelling_back(human):
    agent, before = human.session("s"), human.everything()
    (agent / "app.txt").rename(agent / "App.txt")
    human.write(".git/refs/heads/main.lock", "")
    human.get("s", code=1)
    assert human.everything() == before


@on_disk("case")
def a_folder_that_git_respelled_is_not_renamed_back(human):
    human.commit(files={"docs/a": "a\n"})
    agent = human.session("s")
    agent.write("docs/.env", "keeps the folder there\n")
    human.git("mv", "docs", "between")
    human.git("mv", "between", "Docs")
    human.commit()
    human.gz("session", "sync", "s")
    assert "docs" in os.listdir(agent.path)
    agent.write("docs/new", "n\n")
    assert human.changed("s") == {"Docs/new": "added"}


@on_disk("case")
def twins_in_the_base_are_not_the_agents_work(human):
    blob = human.git("rev-parse", "HEAD:app.txt")
    human.git("update-index", "--add", "--cacheinfo", f"100644,{blob},readme.md")
    human.git("commit", "-qm", "Made on another disk")
    human.session("s").write("new.txt", "n\n")
    assert human.get("s")["results"][0]["files"] == ["new.txt"]


@pytest.mark.linux
@pytest.mark.parametrize(("scenario", "ignores"), SCENARIOS)
def test_on_a_folding_disk(tmp_path, scenario, ignores):
    # The namespace of processes ends the disk's server along with the scenario.
    private = ["unshare", "-rmpf", "--mount-proc", "--kill-child"]
    can_mount = subprocess.run(
        [*private, SYSTEM_PYTHON, "-c", "import fusepy, os; os.open('/dev/fuse', os.O_RDWR)"]
    )
    if can_mount.returncode:
        pytest.skip("needs user namespaces, /dev/fuse, and Debian's python3-fusepy and fuse3")
    module = "tests.harness.review.test_folding_disk"
    argv = [*private, sys.executable, "-m", module, tmp_path, scenario, ignores]
    result = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_ordinary_disk_takes_both_names(human):
    human.write("probe", "")
    if (human / "PROBE").exists():
        pytest.skip("needs a disk that tells case apart")
    names = ("notes", "NOTES", COMPOSED, DECOMPOSED)
    agent = human.session("s")
    for name in names:
        agent.write(name, name)
    assert human.get("s")["results"][0]["files"] == sorted(names)


if __name__ == "__main__":
    folder, scenario, ignores = Path(sys.argv[1]), *sys.argv[2:]
    places = [folder / "store", folder / "disk"]
    for place in places:
        place.mkdir()
    subprocess.run([SYSTEM_PYTHON, ROOT / "tests/folding_disk.py", *places, ignores], check=True)
    (folder / "no-templates").mkdir()
    os.environ["GIT_TEMPLATE_DIR"] = str(folder / "no-templates")
    globals()[scenario](make_repository(folder / "disk/repo", InProcess))
