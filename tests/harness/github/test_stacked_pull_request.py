"""A child's pull request, once its parent's was merged."""

import pytest

pytestmark = [pytest.mark.usefixtures("writer"), pytest.mark.slow]


def test_it_waits_for_the_parent_and_then_holds_its_own_work_alone(gz, project, remote):
    gz.session("parent").write("feature.txt", "one\n")
    gz.session("child", "--from", "parent").write("feature.txt", "one\ntwo\n")
    assert gz.error("session", "pr", "child", "--yes")["kind"] == "parent_not_landed"
    merged = project.commit("The parent's pull request, squashed", {"feature.txt": "one\n"})
    project.git("push", "-q", "origin", "main")
    gz("session", "pr", "child", "--yes")
    assert remote.git("rev-parse", "harness/child^") == merged
    assert remote.git("show", "harness/child:feature.txt") == "one\ntwo"
