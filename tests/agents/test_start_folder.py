"""Each real agent, started in a subfolder."""

import pytest

pytestmark = [pytest.mark.agents, pytest.mark.slow]


def test_it_starts_there_reads_its_guide_and_can_work_above_it(agent, session, model, repo):
    guide = "The API answers in haiku.\n"
    repo.commit("Add the API", {"services/api/AGENTS.md": guide, "services/api/CLAUDE.md": guide})
    model.will(agent.shell("touch here ../../above"), "Done.")

    made = session.new("autonomous", "--dir", "services/api", "--sandbox", "off", "-p", "Go")

    assert model.heard(guide.strip())
    assert {"above", "services/api/here"} <= set(session.changed()) and made["warnings"] == []
