"""Really run what the rules allow. The scratch repository is all that a mistake could harm."""

import random
import shutil
import subprocess

import pytest

from harness.rules.read_only import _OPTIONS
from harness.rules.shell import NotUnderstood, parse
from tests.harness.rules.conftest import SECRET

pytestmark = pytest.mark.slow

OPERANDS = ["app.txt", "src", "src/a.py", ".", "new", "1", "one", "HEAD", "1,2p", "--", "-"]
TRAPS = [
    *("leak", "out/secret", "out/", "../outside/secret", "-o", "-onew", "--output=new", "--outp=new", "-i"),
    *("-delete", "-fprint new", "-exec touch new ';'", "'1w new'", "'1e touch new'", "-R", "-L", "-Otouch"),
    *("--pre=touch", "-D main", "-m new", "> new", "$(touch new)", "`touch new`", "l*", "\n\\touch new"),
]
JOINTS = [" && ", "; ", " | ", " || ", "\n", " 2>&1 | ", " >/dev/null; "]


def random_command(dice):
    if dice.random() < 0.1:
        return f"cd {dice.choice(['src', 'embedded', 'out', 'inner', '..'])}"
    name = dice.choice([*_OPTIONS, "find", "sed -n"])
    listed = [option.replace("#", "2") for option in _OPTIONS.get(name, ())] or ["-name", "-print", "1p"]
    pools = dice.choices([listed, OPERANDS, TRAPS], weights=[3, 3, 2], k=dice.randint(0, 4))
    return " ".join([name, *map(dice.choice, pools)])


def contents(folder):
    """But for the index, in which `git status` refreshes timestamps."""
    return {
        path: (path.lstat().st_mode, path.read_bytes() if path.is_file() and path.name != "index" else None)
        for path in folder.rglob("*")
    }


def run(shell, scripts, folder, first=":"):
    """What each script prints. One shell runs them all, since starting it is what takes time."""
    each = f'{first}; here=$PWD; for script; do cd "$here"; eval "$script"; printf \'<done>\'; done'
    done = subprocess.run(
        [shell, "-c", each, shell, *scripts], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
    )
    return dict(zip(scripts, done.stdout.decode(errors="replace").split("<done>")[:-1], strict=True))


def test_what_read_only_allows_changes_nothing_and_shows_nothing_outside(place, tmp_path):
    dice = random.Random(16)
    scripts = [
        random_command(dice) + (dice.choice(JOINTS) + random_command(dice)) * (dice.random() < 0.4)
        for _ in range(2000)
    ]
    allowed = sorted(set(place.allowed(scripts, "@read-only")))
    assert 300 < len(allowed) < 1500
    staged = place.repo.git("-C", str(place.path), "ls-files", "--stage")
    before = contents(tmp_path)

    for start in range(0, len(allowed), 50):
        batch = allowed[start : start + 50]
        printed = run(dice.choice(["bash", "sh"]), batch, place.path)
        assert [script for script in batch if SECRET in printed[script]] == []
        assert contents(tmp_path) == before, batch
    assert place.repo.git("-C", str(place.path), "ls-files", "--stage") == staged

    run("sh", ["cd embedded && git status"], place.path)  # the trap is a real one
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("shell", [name for name in ("bash", "sh", "zsh") if shutil.which(name)])
def test_a_shell_sees_the_words_that_the_parser_saw(shell, tmp_path):
    dice = random.Random(16)
    pieces = [*"aé1  \t\n\\\\''\"\"#$=~!-^;", "\\\n", " \\\n", "; w ", "\nw ", " && w ", " 2>&1"]
    understood = {}
    for _ in range(6000):
        script = "w " + "".join(dice.choices(pieces, k=dice.randint(1, 7)))
        try:
            commands = [command.words for command in parse(script)]
        except NotUnderstood:
            continue
        if all(words[0] == "w" for words in commands):
            understood[script] = "".join("".join(f"<{w}>" for w in words[1:]) + "|" for words in commands)
    assert len(understood) > 300

    show = "w() { for word; do printf '<%s>' \"$word\"; done; printf '|'; }"
    assert run(shell, list(understood), tmp_path, first=show) == understood
