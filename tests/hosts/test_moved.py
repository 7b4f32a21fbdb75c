"""An SSH host whose name comes to lead to another machine."""

import pytest

from tests.hosts.sshd import FAR_ADDRESS
from tests.hosts.test_faults import UNTIL_GO, kill
from tests.hosts.test_journey import finish, start
from tests.support import eventually

pytestmark = [pytest.mark.slow, pytest.mark.linux]


def test_it_is_not_taken_for_a_loss(repo, box, home):
    start(repo, "s", f"{UNTIL_GO}; echo late > late")
    # The same machine plays another: under a second address, and with an empty home.
    ssh, ours = home / ".ssh/config", home / ".config/gz-ia/config.toml"
    usual = {path: path.read_text() for path in (ssh, ours)}
    box.home.script("elsewhere", 'HOME=$HOME/empty exec gz-ia "$@"')
    ssh.write_text(f"HostName ::ffff:{FAR_ADDRESS}\nStrictHostKeyChecking accept-new\n{usual[ssh]}")
    ours.write_text(f'{usual[ours]}program = "~/elsewhere"\n')
    kill(box.near, "harness.workflows.follower")
    eventually(lambda: repo.state("s") == "unreachable")
    assert "host box now leads to" in repo.json("show", "s")["reason"]

    for path, text in usual.items():
        path.write_text(text)
    box.home.write("go", "")
    assert finish(repo, "s")["state"] == "finished" and repo.changed("s") == {"late": "added"}
