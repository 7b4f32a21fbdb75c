"""`mcp`. Agents start it with every launch, so it imports only what listing the tools needs."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import complete_session
from harness.core import output

if TYPE_CHECKING:
    from harness.tools.scope import Scope
    from orchy import Kernel
    from orchy.dispatch import Approver

ForSession = Annotated[
    str | None,
    typer.Option(
        "--session",
        metavar="ID",
        help="Serve this session, in its mode. By default, the one that you are in.",
        autocompletion=complete_session,
    ),
]


def mcp(session: ForSession = None) -> None:
    """Serve Orchy's tools to an MCP client, on stdin and stdout.

    Agents that gz-ia starts are connected already. This is for any other client.

    Examples:
      gz-ia mcp
      gz-ia -C ~/project mcp --session fix-login
    """
    from harness import __version__
    from harness.tools.local import find_scope

    scope, relay = find_scope(session)
    if relay:
        os.execv(relay[0], relay)

    from harness.tools.serving import PLUGINS, SERVER_NAME
    from orchy import serve_stdio

    serve_stdio(local_kernel(scope), name=SERVER_NAME, version=__version__, group=PLUGINS)


def local_kernel(scope: "Scope", approve: "Approver | None" = None) -> "Kernel":
    from harness.tools.local import event_logger
    from harness.tools.serving import make_kernel

    kernel = make_kernel(scope, approve)
    kernel.subscribe("*", event_logger(scope))
    kernel.subscribe("plugin.failed", lambda _, data: output.warn(data["message"]))
    return kernel
