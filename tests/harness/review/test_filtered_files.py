"""A person sees the text of an encrypted file, and a program gets what git stores."""

import shutil

import pytest

from harness.project.repository import find_repository
from harness.review.diff import diff_session
from harness.tui.diff.patch import parse
from tests.support import GZ_IA

pytestmark = pytest.mark.slow

PLAIN = "user=me\npass=old\n"


@pytest.fixture
def agent(human):
    """As with git-crypt, what is stored is binary."""
    human.script("show.sh", 'cat "$1"')
    human.git("config", "filter.vault.clean", "gzip -n")
    human.git("config", "filter.vault.smudge", "gzip -d")
    human.git("config", "diff.vault.textconv", "./show.sh")
    human.write(".gitattributes", "*.key filter=vault diff=vault\n")
    human.write("a.key", PLAIN)
    human.commit()
    agent = human.session("s")
    agent.edit(2, "pass=new", "a.key")
    return agent


def shown(human, **options):
    return diff_session(find_repository(human.path), "s", **options)


def counts(files):
    return {file["path"]: (file["added"], file["deleted"]) for file in files}


def test_a_terminal_shows_the_text(human, agent, terminal):
    terminal.start(human.path, GZ_IA, "session", "diff", "s")
    terminal.expect("[exit 0]")
    assert "-pass=old\n+pass=new" in terminal.screen


@pytest.mark.parametrize("binary", ["true", "false"])
def test_the_counts_are_of_the_text(human, agent, binary):
    human.git("config", "diff.vault.binary", binary)
    agent.write("new\n.key", "1\n2\n3\n")
    for command in (["diff", "s", "--stat"], ["diff", "s"], ["read", "s"]):
        assert counts(human.json("session", *command)["files"]) == {"a.key": (1, 1), "new\n.key": (3, 0)}


def test_the_preview_of_a_get_counts_the_text(human, agent):
    assert counts(human.get("s", "--dry-run")["results"][0]["changes"]) == {"a.key": (1, 1)}


def test_read_prints_what_a_checkout_would_hold(human, agent):
    (agent / "link.key").symlink_to("a.key")
    assert human.gz("session", "read", "s", "a.key").stdout == "user=me\npass=new\n"
    assert human.gz("session", "read", "s", "link.key").stdout == "a.key"


def test_read_prints_a_large_file_and_not_its_pointer(human):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs: install it with your package manager")
    human.git("lfs", "install", "--local")
    human.commit(files={".gitattributes": "*.big filter=lfs diff=lfs -text\n"})
    human.session("s").write("a.big", "content\n")
    assert human.gz("session", "read", "s", "a.big").stdout == "content\n"


def test_a_piped_diff_applies(human, agent, tmp_path):
    (tmp_path / "patch").write_text(human.gz("session", "diff", "s").stdout)
    human.git("apply", tmp_path / "patch")
    assert human.read("a.key") == agent.read("a.key")
    assert "pass=new" not in human.json("session", "diff", "s")["patch"]


def test_the_agents_attributes_and_programs_have_no_say(human, agent, tmp_path):
    human.git("config", "diff.hide.textconv", "true")
    agent.script("show.sh", f"touch {tmp_path / 'ran'}")
    agent.write(".gitattributes", "*.key filter=vault -diff\n*.txt diff=hide\n")
    agent.edit(1, "in plain sight")
    agent.commit()
    for place in (human, agent):
        patch = shown(place).patch
        assert "+pass=new" in patch and "+in plain sight" in patch
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("program", "why"), [("false", "failed"), ("head -1", "hides the change")])
def test_a_converter_cannot_make_a_change_disappear(human, agent, program, why):
    human.git("config", "diff.vault.textconv", program)
    agent.edit(1, "later")
    diff = shown(human)
    assert "a.key" in diff.warnings[0] and why in diff.warnings[0]
    added = next(line for line in parse(diff).lines if line.kind == "+")
    assert [file.path for file in diff.files] == ["a.key", "app.txt"] and added.file == 1


@pytest.mark.parametrize("remember", [True, False])
def test_the_text_is_not_stored(human, agent, remember):
    human.git("config", "diff.vault.cachetextconv", "true")
    assert "+pass=new" in shown(human, remember=remember).patch
    text = agent.git("hash-object", "--no-filters", "a.key")
    assert text not in human.git("cat-file", "--batch-check", "--batch-all-objects")
    assert human.git("for-each-ref", "refs/notes") == human.git("fsck", "--no-dangling") == ""
