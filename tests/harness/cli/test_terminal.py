"""On a real terminal: questions, colour, the pager, and text that tries to drive it."""

import pytest

from tests.support import GZ_IA

pytestmark = pytest.mark.slow


def test_get_asks_which_session_and_then_whether(human, terminal):
    human.session("first").write("first.txt", "1\n")
    human.session("second").write("second.txt", "2\n")
    terminal.start(human.path, "sh", "-c", f"{GZ_IA} session get first; {GZ_IA} session get")
    terminal.expect("Land this on main?")
    terminal.press("Enter")
    terminal.expect("Which session?")
    assert "you declined" in terminal.screen
    terminal.press("Enter")
    terminal.expect("A  second.txt")
    terminal.expect("(y/N)")
    terminal.press("y")
    terminal.expect("[exit 0]")
    assert (human / "second.txt").exists() and not (human / "first.txt").exists()


def test_ctrl_c_at_a_question_exits_130(human, agent, terminal):
    agent.write("a.txt", "a\n")
    terminal.start(human.path, GZ_IA, "session", "get", "s")
    terminal.expect("(y/N)")
    terminal.press("C-c")
    terminal.expect("[exit 130]")
    assert not (human / "a.txt").exists()


def test_a_diff_is_coloured_and_its_text_has_no_effect(human, agent, terminal):
    agent.write("a\x1b[2J.txt", "hidden\r\x1b[2Kshown [bold]as is[/bold]\n")
    agent.commit("Subject \x1b]0;title\x07")
    terminal.start(human.path, "sh", "-c", f"{GZ_IA} session diff s; NO_COLOR=1 {GZ_IA} session read s")
    terminal.expect("[exit 0]")
    for text in (
        r"+hidden\r\x1b[2Kshown [bold]as is[/bold]",
        r"Subject \x1b]0;title\x07",
        r"A  a\x1b[2J.txt",
    ):
        assert text in terminal.screen
    diff, _, read = terminal.tmux("capture-pane", "-p", "-e").partition("Commits")
    assert "\x1b[32m+hidden" in diff and "\x1b[" not in read


def test_a_long_diff_goes_through_the_pager(human, agent, terminal):
    agent.write("long.txt", "line\n" * 100)
    terminal.start(human.path, "env", "PAGER=grep -c +line", GZ_IA, "session", "diff", "s")
    terminal.expect("100\n[exit 0]")
