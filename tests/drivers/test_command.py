"""The drivers that run a command as it is given: `shell`, and those from the configuration."""

import pytest

from drivers import Unsupported
from drivers.command import CommandDriver
from drivers.shell import Shell


def aider(**changes):
    table = {
        "prompt": ["--message", "{prompt}"],
        "model": ["--model={model}"],
        "modes": {"autonomous": ["--yes-always"]},
    }
    return CommandDriver("aider", ["aider", "--no-pretty"], **table | changes)


def test_placeholders_are_filled_once(intent):
    launch = aider().plan(intent("autonomous", prompt="{model} {prompt_file}", model="m", args=("-v",)))
    expected = (
        "aider",
        "--no-pretty",
        "--yes-always",
        "--model=m",
        "-v",
        "--message",
        "{model} {prompt_file}",
    )
    assert (launch.argv, launch.stdin) == (expected, None)


@pytest.mark.parametrize("prompt", ["é" * 60_000, "a\0b"])
def test_a_prompt_that_cannot_be_an_argument_goes_in_a_file(intent, prompt):
    wanted = intent("autonomous", prompt=prompt)
    launch = aider().plan(wanted)
    assert launch.files == {"prompt.md": prompt}
    assert str(wanted.private_dir / "prompt.md") in launch.argv[-1]


def test_a_prompt_file_can_be_asked_for(intent):
    wanted = intent("autonomous")
    launch = aider(prompt=["--file", "{prompt_file}"]).plan(wanted)
    assert (launch.argv[-1], launch.files) == (str(wanted.private_dir / "prompt.md"), {"prompt.md": "Do it"})


def test_with_no_placeholder_the_prompt_goes_to_stdin(intent):
    assert aider(prompt=[]).plan(intent("autonomous")).stdin == "Do it"


@pytest.mark.parametrize(
    "table, changes, line",
    [
        ({}, {"mode": "readonly"}, "modes.readonly"),
        ({"model": []}, {"mode": "autonomous", "model": "m"}, "model ="),
        ({"prompt": []}, {"mode": "autonomous", "interactive": True}, "prompt ="),
    ],
)
def test_what_the_table_does_not_describe_is_refused(intent, table, changes, line):
    with pytest.raises(Unsupported) as refusal:
        aider(**table).check(intent(**changes))
    assert line in refusal.value.hints[0]


def test_shell_runs_the_arguments_and_never_the_prompt(intent):
    launch = Shell().plan(intent(args=("cat", "-n"), prompt="rm -r ."))
    assert (launch.argv, launch.stdin) == (("cat", "-n"), "rm -r .")
    assert Shell().plan(intent(interactive=True, env={"SHELL": "/bin/zsh"})).argv == ("/bin/zsh",)


@pytest.mark.parametrize(
    "changes, complaint",
    [
        ({}, "needs a command"),
        ({"args": ("make test",)}, "not a command on your PATH"),
        ({"args": ("true",), "model": "m"}, "has no model"),
    ],
)
def test_shell_refuses_what_it_cannot_run(intent, changes, complaint):
    with pytest.raises(Unsupported, match=complaint):
        Shell().check(intent(**changes))


def test_only_a_command_can_fail_a_shell_run(intent):
    assert Shell().translator(intent(args=("false",))).failure(1)
    assert Shell().translator(intent(interactive=True)).failure(1) is None
