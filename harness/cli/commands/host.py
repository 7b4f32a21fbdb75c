"""`host list` and `host check`."""

import signal
from typing import Annotated

import typer

from harness.cli.commands.doctor import report_diagnosis
from harness.cli.common import Json, complete_host
from harness.core import output
from harness.core.errors import HarnessError
from harness.project.repository import Repository, find_repository


def list_(json: Json = False) -> None:
    """List your hosts, what each may be sent, and this repository's sessions there. None is contacted.

    Examples:
      gz-ia host list
    """
    from harness.workflows.hosts import how_to_add, list_hosts

    hosts = list_hosts(_repository_if_any())
    if json:
        output.print_json({"hosts": hosts})
    elif hosts:
        output.table(
            ("NAME", "KIND", "WHERE", "MAY BE SENT", "SESSIONS"),
            [
                ((h.name, "bold"), h.kind, h.where, h.may_be_sent or "-", ", ".join(h.sessions) or "-")
                for h in hosts
            ],
        )
        for cause in filter(None, (host.unreachable for host in hosts)):
            output.warn(cause)
    else:
        output.tell("no hosts")
        output.hint(how_to_add())


def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A host.", autocompletion=complete_host)],
    json: Json = False,
) -> None:
    """Try a host end to end, with a session that is then deleted, and say what is missing.

    Exits 1 if sessions cannot run there. A note is about something optional.

    Examples:
      gz-ia host check box
    """
    from harness.workflows.host_doctor import check_host

    for number in (signal.SIGHUP, signal.SIGTERM):  # so that what it made there is still deleted
        signal.signal(number, signal.default_int_handler)
    diagnosis = check_host(_repository_if_any(), name, lambda line: output.tell((line, "dim")))
    report_diagnosis(diagnosis, json=json)


def _repository_if_any() -> Repository | None:
    try:
        return find_repository()
    except HarnessError as error:
        if error.kind != "no_repository":
            raise
        return None
