import asyncio
import os

import psutil
import pytest

from harness.agent.other_tools import command_tool
from harness.core.shell import run_shell
from orchy import Kernel
from tests.support import eventually


@pytest.mark.parametrize("leave_background", [False, True])
def test_all_of_a_long_output_arrives(tmp_path, leave_background):
    seen = bytearray()
    command = "head -c 3000000 /dev/zero; echo end >&2; exit 3"
    assert run_shell(command, tmp_path, os.environ, seen.extend, leave_background=leave_background) == 3
    assert seen == bytes(3_000_000) + b"end\n"


def test_a_process_that_is_left_running_can_still_print(tmp_path):
    server = "(until test -e go; do sleep 0.05; done; echo late && touch printed) &"
    assert run_shell(server, tmp_path, os.environ, bytearray().extend, leave_background=True) == 0
    (tmp_path / "go").touch()
    eventually((tmp_path / "printed").exists)


def test_cancelling_the_agents_call_kills_its_command(tmp_path):
    async def cancel():
        kernel = Kernel(policy=lambda tool: "allow")
        kernel.register(command_tool(tmp_path))
        async with kernel:
            command = "echo $$ > tmp; mv tmp pid; exec sleep 1000"
            call = asyncio.create_task(kernel.call("run_command", {"command": command}))
            await asyncio.to_thread(eventually, (tmp_path / "pid").exists)
            call.cancel()
            await asyncio.wait([call])

    asyncio.run(cancel())
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
