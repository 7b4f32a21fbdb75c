import re

import pytest

from tests.tutorial import play, steps

pytestmark = pytest.mark.slow


def steady(text):
    """Without what differs from run to run: commit ids, times, and the widths of columns."""
    text = re.sub(r"\b[0-9a-f]{8}\b", "COMMIT", text)
    text = re.sub(r"\b[\d.]+[sm]\b", "TIME", text)
    return "".join(" ".join(line.split()) + "\n" for line in text.strip().splitlines())


def test_the_tutorial_prints_what_its_page_shows(terminal, home):
    played = []
    for step in play(terminal, home, (110, 50)):
        printed = terminal.screen.partition("[step ")[0].replace(str(home), "/home/me")
        pattern = re.escape(steady(step.shown)).replace(re.escape("…\n"), r"(.*\n)*")
        assert re.fullmatch(pattern, steady(printed)), f"{step.commands}\n{printed}"
        played.append(step)
    assert played == steps() and len(played) > 10
    assert "round(sum(prices), 2)" in (home / "shop/cart.py").read_text()
