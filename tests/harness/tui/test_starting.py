"""The form's fields for where a session starts."""

import pytest

from harness.sessions.records import editing
from harness.sessions.schema import PullOrigin

pytestmark = pytest.mark.slow


async def test_the_form_says_where_to_start_on_a_small_screen(sessions, home):
    sessions.configure(home, 'driver = "scripted"')
    sessions.checkout.write("api/draft.txt", "mine\n")
    async with sessions.dashboard((80, 24)) as user:
        await user.press("n")
        await user.asked("●\xa0scripted", "●\xa0leave mine")
        await user.type("Go on")
        for label, text in {"Name": "job", "Branch": "feature/x", "Dir": "api"}.items():
            await user.fill(label, text)
        await user.press("tab", "tab", "right")
        await user.sees("--with-changes --branch feature/x --dir api", "enter start")
        await user.press("enter")
        await user.sees("✓ finished", "✓ started job")
    record = sessions.record("job")
    assert (record.branch, record.dir, record.human_edits) == ("feature/x", "api", [record.base.commit])


async def test_a_pull_request_is_asked_about_before_its_agent_starts(sessions):
    sessions.add(task="Review it")
    with editing(sessions.repo, "s") as record:
        record.pull = PullOrigin(repository="octo/demo", number=7, author="stranger", remote="origin")
    async with sessions.dashboard((80, 24)) as user:
        await user.sees("Review it")
        await user.press("r")
        await user.asked("●\xa0scripted")
        await user.type("Go on")
        await user.press("enter")
        await user.asked("Trust this pull request?", "by stranger")
        assert not sessions.record("s").run
        await user.press("y")
        await user.sees("✓ finished", "✓ started s")
    assert sessions.record("s").pull.trusted
