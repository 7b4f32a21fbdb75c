"""The dashboard with a host, through a real sshd."""

import psutil
import pytest

from tests.hosts.conftest import box  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.linux]


def followers(repo):
    wanted = {"harness.workflows.follower", str(repo.checkout)}
    return [each for each in psutil.process_iter(["cmdline"]) if wanted <= set(each.info["cmdline"] or ())]


async def test_a_session_is_started_on_a_host_and_followed_whatever_happens(box, sessions):  # noqa: F811
    async with sessions.dashboard((120, 36)) as user:
        await user.press("n")
        await user.asked("local")
        assert "claude" not in user.screen
        await user.click("box")
        await user.sees("○\N{NO-BREAK SPACE}claude", "--host box")
        await user.fill("Name", "far-away")
        await user.fill("Args", "sh -c 'until [ -e ~/go ]; do sleep 0.1; done; touch made'")
        await user.press("enter")
        await user.until(lambda: "running" in user.row("far-away") and "box" in user.row("far-away"))

        box.cut(silently=False)
        await user.sees("? unreachable", "last heard at")
        await user.press("H")
        await user.asked("ssh box · 1 session", "does not answer")
        await user.press("escape")

        for follower in followers(sessions.repo):
            follower.kill()
        box.home.write("go", "")
        box.mend()
        await user.sees("✓ finished", "A made")
