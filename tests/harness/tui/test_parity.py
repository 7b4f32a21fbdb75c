"""Each action shows a command line, and that command makes the very call that the action made."""

import inspect
import shlex

import pytest

from harness.cli.main import build, run
from harness.core.errors import HarnessError
from harness.review import check, diff, discard, get, numbering, overlap, past, rewind, sync, undo
from harness.review.plan import GetOptions, GetPlan
from harness.sessions.schema import Note
from harness.toolkits import memory
from harness.tui.actions import ACTIONS, TABS
from harness.workflows import (
    approve,
    compare,
    control,
    dismiss,
    editor,
    hosts,
    mode,
    notes,
    pull_feedback,
    remove,
    resolve,
    restore,
    secrets,
    send,
    start,
)
from harness.worktrees.snapshots import add_checkpoint

pytestmark = pytest.mark.slow

# The action's key: the use case, and what the user does after pressing it.
STORIES = {
    "n": (start, "prepare_new", ["-it's a task", "enter"]),
    "a": (approve, "allow", ["y"]),
    "a n": (approve, "deny", ["n"]),
    "a r": (approve, "deny", ["r", "not now", "enter"]),
    "t": (control, "attach_argv", []),
    "d": (numbering, "diff_hunks", []),
    "D": (numbering, "diff_hunks", []),
    "I": (dismiss, "dismiss", ["y"]),
    "W": (diff, "diff_session", []),
    "S": (send, "send_message", ["enter"]),
    "e": (editor, "prepare_opening", []),
    "g": (get, "get", ["h", "h", "y"]),
    "X": (discard, "preview_discard", []),
    "B": (resolve, "prepare_resolve", []),
    "u": (undo, "undo", ["y"]),
    "m": (send, "send_message", ["--force it", "enter"]),
    "M": (mode, "switch_mode", ["y"]),
    "s": (control, "stop", ["y"]),
    "r": (start, "prepare_resume", ["go on", "enter"]),
    "x": (remove, "remove_sessions", ["y"]),
    "R": (restore, "restore_session", []),
    "b": (sync, "sync_session", []),
    "c": (check, "check_sessions", []),
    "C": (compare, "compare_sessions", []),
    "w": (rewind, "rewind_session", ["enter"]),
    "o": (overlap, "find_overlap", []),
    "P": (pull_feedback, "pull_status", []),
    "Y": (memory, "proposed", []),
    "$": (secrets, "list_secrets", []),
    "H": (hosts, "list_hosts", []),
    "<": (past, "diff_commit", []),
    "{": (past, "diff_checkpoint", []),
}


def test_every_action_has_a_story_and_a_key_of_its_own():
    elsewhere = {"N", "!"}  # one chooses a session for d, and the other runs its very command
    assert sorted({name[0] for name in STORIES} | elsewhere) == sorted(action.key for action in ACTIONS)


@pytest.mark.parametrize("command", [*(action.command for action in ACTIONS), *TABS.values()])
def test_what_the_help_shows_is_a_command(command):
    group, names, *arguments = command.replace(" N", " 1").replace(" MODE", " autonomous").split()
    for name in names.split("|"):
        build().commands[group].commands[name].make_context(name, list(arguments))


def comparable(name, value):
    if isinstance(value, GetPlan):
        return value.tree, {**vars(value.options), "paths": list(value.options.paths), "exclude": []}
    # A patch that is piped must hold binary files too; how output is shown is each view's own business.
    return None if name in ("progress", "teardown_output", "binary", "consent") else value


async def test_the_command_that_is_shown_makes_the_same_call(sessions, home, monkeypatch):
    sessions.configure(home, 'driver = "scripted"')
    sessions.runs.start('ask("Bash", command="make")', driver="ruled")
    sessions.runs.request()
    worktree = sessions.runs.worktree()
    worktree.write("a.txt", "a\n")
    get.get(sessions.repo, get.preview_get(sessions.repo, ["s"], GetOptions()))
    worktree.commit("Add b", {"b.txt": "b\n"})
    add_checkpoint(sessions.repo, "s", "turn")
    worktree.write(".envrc", "warned of\n")
    notes.add_note(sessions.repo, "s", Note(path="b.txt", text="Why?"))
    monkeypatch.setattr("harness.cli.commands.get.confirm", lambda *_, **__: None)
    monkeypatch.setattr("harness.cli.commands.undo.confirm", lambda *_, **__: None)

    async with sessions.dashboard() as user:
        for story, (module, name, steps) in STORIES.items():
            made, signature = [], inspect.signature(getattr(module, name))

            def spy(*args, made=made, signature=signature, **kwargs):
                bound = signature.bind(*args, **kwargs)
                bound.apply_defaults()
                made.append({k: comparable(k, v) for k, v in bound.arguments.items() if v not in ([], ())})
                raise HarnessError("spied", "that will do")

            user.app.controller.ticked("s").files.add("b.txt")
            with monkeypatch.context() as patch:
                patch.setattr(module, name, spy)
                await user.press(story[0])
                for step in steps:
                    await user.asked()
                    await (user.type(step) if " " in step else user.press(step))
                await user.asked("that will do")
                line = user.app.controller.command
                assert f"$ {line[:30]}" in user.screen
                await user.press("escape")
                await user.until(lambda: not user.main_screen._running_flows)
                patch.setattr("harness.core.output.say", lambda *_, **__: None)  # the app has the streams
                program, *words = shlex.split(line)
                assert (program, run(words)) == ("gz-ia", 1)
            assert len(made) == 2 and made[0] == made[1], line
            documented = next(action for action in ACTIONS if action.key == story[0]).command.split()
            assert words[0] == documented[0] and words[1] in documented[1].split("|")
