"""List the hosts, and check one."""

from harness.core.text import plural
from harness.tui.calls import Operation
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import HANG, Line, joined, paragraph
from harness.workflows import host_doctor, hosts
from harness.workflows.hosts import HostView, how_to_add

_MARKS = {"ok": "good", "note": "warn", "error": "bad bold"}
_KEYS = "123456789"


async def show(controller: Controller, row: Row | None) -> None:
    call = Operation(["host", "list"], lambda _: hosts.list_hosts(controller.repo))
    found = await controller.run(call)
    names = dict(zip(_KEYS, (host.name for host in found), strict=False))
    width = max((len(host.name) + 2 for host in found), default=0)
    lines = [line for host in found for line in _lines(host, width)] or paragraph(f"None yet: {how_to_add()}")
    choices = {key: f"check {name}" for key, name in names.items()}
    if key := await controller.ask(Dialog("Hosts", lines, choices, command=call.line)):
        await _check(controller, names[key])


def _lines(host: HostView, width: int) -> list[Line]:
    facts: list[Line] = [
        [(f"{host.kind} {host.where}", "")],
        [(plural(len(host.sessions), "session"), "dim")],
    ]
    facts += [[(f"may be sent {host.may_be_sent}", "dim")]] if host.may_be_sent else []
    trouble = paragraph(host.unreachable, "warn", [(" " * width, "")]) if host.unreachable else []
    return [[(f"{host.name:{width}}", "bold"), HANG, *joined(facts)], *trouble]


async def _check(controller: Controller, name: str) -> None:
    call = Operation(
        ["host", "check", name], lambda tell: host_doctor.check_host(controller.repo, name, tell)
    )
    diagnosis = await controller.run(call)
    width = max(len(finding.name) + 2 for finding in diagnosis.checks)
    lines: list[Line] = []
    for finding in diagnosis.checks:
        label: Line = [(f"{finding.status:7}", _MARKS[finding.status]), (f"{finding.name:{width}}", "bold")]
        lines += paragraph(finding.message, "", label)
        lines += [
            line for hint in finding.hints for line in paragraph(hint, "dim", [(" " * (7 + width), "")])
        ]
    title = f"Sessions {'can' if diagnosis.ok else 'cannot'} run on {name}"
    await controller.ask(Dialog(title, lines, command=call.line))
