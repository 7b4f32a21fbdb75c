"""A task file is read as people write it, and refused whole."""

import codecs

import pytest

from harness.runs.spec import RunOptions
from harness.workflows.task_file import read_tasks

LIST = """\
---
title: Tonight
---
# Tonight

These are urgent:

- Fix the login
  redirect, which loops

  - also on mobile
 * Add a test \t
+ [ ] Update the docs
- [x] Done already
    and so is this
- [ ]

Later
-----
1. Rename `a`:
```sh
# not a heading
- nor a task
```
**Old versions**
2) Drop Python 3.8
\tand 3.9
***
<!-- - not
- these -->
#123 crashes on 1.5 GB
Add a test
"""
TASKS = [
    "Fix the login\nredirect, which loops\n\n- also on mobile",
    "Add a test",
    "Update the docs",
    "Rename `a`:\n```sh\n# not a heading\n- nor a task\n```",
    "Drop Python 3.8\nand 3.9",
    "#123 crashes on 1.5 GB",
    "Add a test",
]


@pytest.mark.parametrize(
    "saved",
    [LIST.encode(), codecs.BOM_UTF8 + LIST.replace("\n", "\r\n").encode(), LIST.encode("utf-16")],
    ids=len,
)
def test_a_list(human, saved):
    human.write("My Tasks.md", saved)
    found = human.json("batch", "My Tasks.md", "--dry-run")
    assert (found["group"], [task["prompt"] for task in found["tasks"]]) == ("my-tasks", TASKS)
    assert found["tasks"][1]["source"] == "My Tasks.md, line 12"


@pytest.mark.parametrize(
    ("text", "tasks", "skipped"),
    [
        (
            "Here is the work for\ntonight.\n\n- a\n# Later\nThese can wait!\n1. b\nDo c.\n",
            ["a", "b", "Do c."],
            3,
        ),
        ("# Tonight\nAll of these are small.\n## Parser\n- a\n", ["a"], 1),
        ("Do a.\nDo b.\n", ["Do a.", "Do b."], 0),
        ("Do a\n- b\nDo c.\n- d\n", ["Do a", "b", "Do c.", "d"], 0),
        ("Do a.\n" * 4 + "- b\n", ["Do a."] * 4 + ["b"], 0),
    ],
)
def test_prose_before_a_list_is_no_task_and_is_named(text, tasks, skipped):
    notes = []
    assert [task.options.prompt for task in read_tasks(text, "t.md", RunOptions(), notes.append)] == tasks
    assert len(notes) == skipped


def toml(*tables):
    return "".join(f"[[task]]\nprompt = 'true'\n{table}\n" for table in ("", *tables))


@pytest.mark.slow
def test_a_bad_file_makes_nothing(real_queue, human):
    human.session("other")
    human.git("branch", "harness/b")
    for name, text, message in (
        ("t.md", "# Only a heading\n\n", "has no tasks"),
        ("t.md", "- a\n```\n- b\n", "line 2: this code block never ends"),
        ("t.txt", "a task\n" * 1001, "1,001 tasks"),
        ("t.txt", b"a\ncaf\xe9\n", "line 2: this is not UTF-8"),
        ("t.toml", "[task]\nprompt = 'a'", "no [[task]] tables"),
        ("t.toml", "[[tasks]]\nprompt = 'a'", "unknown key tasks"),
        ("t.toml", "[[task]]\nprompt = a", "line 2"),
        ("t.toml", "[[task]]\nprompt = ' '", "task 1: prompt"),
        ("t.toml", toml("modle = 'x'"), "task 2: modle: unknown key"),
        ("t.toml", toml("mode = 'fast'"), "task 2: mode"),
        ("t.toml", toml("mode = 'readonly'"), "task 2: the driver sh cannot enforce"),
        ("t.toml", toml("driver = 'nope'"), "task 2: "),
        ("t.toml", toml("name = 'Not valid'"), "task 2: 'Not valid' cannot name"),
        ("t.toml", toml("name = 'a'", "name = 'a'"), "task 3: an earlier task is named a"),
        ("t.toml", toml("name = 'other'"), "task 2: the name other is taken"),
        ("t.toml", toml("name = 'b'"), "task 2: the branch harness/b exists"),
        ("t.toml", toml("after = 'nope'"), "task 2: there is no session 'nope'"),
        ("t.toml", toml("name = 'a'\nafter = 'a'"), "a waits for a"),
        ("t.toml", toml("name = 'a'\nfrom = 'c'", "name = 'c'\nafter = ['a']"), "a waits for c waits for a"),
    ):
        human.write(name, text)
        assert message in human.error("batch", name, code=None)["message"]
        assert list(real_queue.states("--all")) == ["other"] and not list(
            human.path.glob(".git/harness/.queue/*")
        )
