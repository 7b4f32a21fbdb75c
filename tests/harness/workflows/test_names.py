"""A session is named from its task."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.project.repository import find_repository
from harness.sessions.ids import generate_id, validate_id
from harness.workflows.create import create_session


def new(human, task, **options):
    return human.json("new", "--no-start", "--driver", "shell", "-p", task, **options)["id"]


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Fix the login redirect, which loops", "fix-login-redirect"),
        ("# Please don't crash\n\non `$(ls)`", "dont-crash-ls"),
        ("--Añade categorías_nuevas", "anade-categorias-nuevas"),
        ("See https://example.com/a/b 日本 " + "x" * 70 + " now", "see-now"),
        (" ".join(["x" * 18] * 9), "(x{18}-?){3}"),
        ("ログインを直して", "[0-9a-f]{6}"),
        (None, "[0-9a-f]{6}"),
    ],
)
def test_the_first_words_make_the_name(task, expected):
    assert re.fullmatch(expected, validate_id(generate_id(task, ())))


def test_no_secret_gets_into_the_name(human):
    human.write(".env", "DB_PASSWORD=hunter22x\n")
    assert new(human, "Use hunter22x, sesame4242 today", env={"MY_TOKEN": "sesame4242"}) == "use-today"


def test_a_name_that_was_ever_taken_gets_a_suffix(human):
    human.gz("rm", new(human, "Fix it"))
    human.git("branch", "harness/fix-2")
    human.git("update-ref", "refs/remotes/origin/harness/fix-3", "HEAD")
    assert new(human, "Fix it") == "fix-4" and human.state("fix") == "removed"


def test_concurrent_news_each_make_a_session(human):
    repo, options = find_repository(human.path), {"task": "Fix", "driver": "shell", "mode": "supervised"}
    with ThreadPoolExecutor(4) as pool:
        made = pool.map(lambda _: create_session(repo, **options), range(4))
    assert sorted(created.record.id for created in made) == ["fix", "fix-2", "fix-3", "fix-4"]
