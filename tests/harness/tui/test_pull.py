from harness.github.pull_status import Check, PullStatus
from harness.tui.flows.pull import status_lines


def shown(*states, **more):
    checks = [Check(name=f"job {n}", state=state, text="why", url=None) for n, state in enumerate(states)]
    status = PullStatus(repository="o/d", number=1, url="u", state="open", commit=None, checks=checks, **more)
    return ["".join(text for text, _ in line) for line in status_lines(status)[1:] if line]


def test_checks_that_passed_share_a_line_and_what_is_missing_is_said():
    assert shown("failed", "pending", *["passed"] * 30) == [
        "✗ job 0",
        "  │ why",
        "● job 1",
        "✓ 30 checks passed",
    ]
    assert shown() == ["No checks and no comments."]
    assert "more on GitHub" in shown("passed", truncated=True)[0]
