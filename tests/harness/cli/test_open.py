"""`session open`."""

import pytest


def test_visual_comes_before_editor_and_the_path_stays_one_word(human, tmp_path):
    human.configure(f'worktrees = "{tmp_path}/a $(b) c"')
    worktree = human.session("s")
    human.script("build/editor", 'printf "%s\\n" "$@" >opened')
    editor = human / "build/editor"
    opened = human.json("open", "s", env={"VISUAL": f"{editor} --wait", "EDITOR": "false"})
    assert worktree.read("opened") == f"--wait\n{worktree.path}\n" and opened["path"] == str(worktree.path)
    human.gz("session", "open", "s", env={"VISUAL": "", "EDITOR": str(editor)})
    assert worktree.read("opened") == f"{worktree.path}\n"


@pytest.mark.parametrize(
    ("env", "kind"),
    [
        ({}, "config"),
        ({"EDITOR": "no-such-editor"}, "cannot_run"),
        ({"EDITOR": "false"}, "cannot_run"),
        ({"EDITOR": "true", "GZ_IA_SESSION": "s"}, "human_only"),
    ],
)
def test_it_says_why_no_editor_opened(human, agent, env, kind):
    error = human.error("open", "s", env={"VISUAL": "", "EDITOR": "", **env}, code=None)
    assert error["kind"] == kind and error["hints"]
