"""`host check`: try a host end to end, and say what is missing.

Its session belongs to a scratch repository, so that nothing of the user's project is sent, run or changed.
"""

import os
import shlex
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.core.model import Model
from harness.git.runner import Git
from harness.git.trees import internal_commit
from harness.hosts.connection import Connection, connect
from harness.hosts.host import Host, find_host
from harness.hosts.placing import await_place, placement_of
from harness.project.config import Config, load_config, pinned_config
from harness.project.repository import Repository, find_repository
from harness.project.settings import Settings
from harness.runs.spec import RunOptions
from harness.sessions.paths import follower_lock, worktree_path
from harness.sessions.records import is_on_host, load
from harness.workflows.agents import DriverReport
from harness.workflows.doctor import Diagnosis, Finding, finding_for
from harness.workflows.host_control import catch_up
from harness.workflows.start import Prepared, prepare_new, start_detached
from harness.worktrees.folders import worktrees_folder
from harness.worktrees.includes import ignored_matches
from harness.worktrees.shell import Progress, silent

_SESSION = "host-check"
_SCRIPT = "echo there and back > proof"
_PLACE_SECONDS, _RUN_SECONDS = 120.0, 60.0


class Machine(Model):
    """What a host says of itself."""

    git: str
    drivers: list[DriverReport]
    tmux: bool
    sandbox_problem: str | None
    sandbox_remedies: list[str]
    strict_problem: str | None
    max_running: int


def check_host(repo: Repository | None, name: str, progress: Progress = silent) -> Diagnosis:
    if repo:
        repo.require_human("check a host")
    host, config = find_host(name), load_config(repo)
    findings = [*_try_out(host, config, progress), *_settings(repo, host, config)]
    return Diagnosis(ok=all(finding.status != "error" for finding in findings), checks=findings)


def _try_out(host: Host, config: Config, progress: Progress) -> list[Finding]:
    findings, step = [], "reach"
    run = RunOptions(
        driver="shell",
        mode="autonomous",
        interactive=False,
        detach=True,
        args=("sh", "-c", _SCRIPT),
        host=host.name,
    )
    with _scratch_repository() as scratch:
        prepared = prepare_new(scratch, run, name=_SESSION)
        placement = placement_of(scratch, host, _SESSION)
        place, project = placement.place, placement.project
        progress(f"reaching {host.name}")
        may_exist = False
        try:
            if not host.backend.shared:
                host.backend.places(project)  # if this fails, there is nothing to delete
                may_exist = True
            await_place(host, place, project, _PLACE_SECONDS, progress)
            with connect(host, place, project) as connection:
                may_exist = True
                reached = host.settings.ssh or f"a {host.place_word} has started"
                findings.append(Finding(name=step, status="ok", message=reached))
                step = "gz-ia"
                connection.require_same_version()
                findings.append(Finding(name=step, status="ok", message=f"{connection.version}, as here"))
                step = "git"
                findings += _machine(host, config, connection.ask("examine", Machine))
                step = "session"
                progress("running a session there")
                findings.append(_round_trip(scratch, prepared, connection))
        except HarnessError as error:
            error.hints = [hint for hint in error.hints if not hint.startswith("see what is wrong")]
            error.hints = error.hints or [_next_step(host, step)]
            findings.append(finding_for("gz-ia" if error.kind == "host_version" else step, error))
        finally:
            findings += _delete(host, place) if may_exist else []
    return findings


def _next_step(host: Host, step: str) -> str:
    if not host.settings.ssh:
        return f"check the image and the other settings in [hosts.{host.name}]"
    if step == "reach":
        return f"this must work without a question: ssh {shlex.quote(host.settings.ssh)} true"
    return "run gz-ia doctor there"


@contextmanager
def _scratch_repository() -> Iterator[Repository]:
    """It has none of the user's settings, such as `setup` and toolkits."""
    with (
        tempfile.TemporaryDirectory(prefix="gz-ia-") as folder,
        pinned_config(Config(Settings.model_construct(), {}, frozenset(), {})),
    ):
        Git(Path(folder)).run("init", "--quiet", "--template=")
        repo = find_repository(Path(folder))
        repo.git.run("update-ref", "HEAD", internal_commit(repo.git, repo.git.text("mktree")))
        yield repo


def _round_trip(repo: Repository, prepared: Prepared, connection: Connection) -> Finding:
    assert prepared.spec
    began = time.monotonic()
    with locked(follower_lock(repo, connection.host.name)):  # a follower would send notices
        start_detached(repo, prepared.spec)
        while is_on_host(repo, _SESSION) and time.monotonic() - began < _RUN_SECONDS:
            time.sleep(0.2)
            catch_up(repo, connection, _SESSION)
    record = load(repo, _SESSION)
    if record.state != "finished" or not (worktree_path(repo, record) / "proof").exists():
        why = "; ".join(filter(None, [record.reason, *record.warnings])) or f"it is {record.state}"
        raise HarnessError("host", f"the work of a shell session did not come back: {why}")
    message = f"a shell session ran there, and its work came back, in {time.monotonic() - began:.1f} s"
    return Finding(name="session", status="ok", message=message)


def _delete(host: Host, place: str) -> list[Finding]:
    try:
        host.backend.delete(place)
    except HarnessError as error:
        where = f"~/.local/share/gz-ia/hosted/{place}" if host.backend.shared else place
        error.hints = [f"delete the {host.place_word} {where} yourself"]
        return [finding_for("tidy", error)]
    return []


def _machine(host: Host, config: Config, machine: Machine) -> Iterator[Finding]:
    install = "install it there" if host.backend.shared else "add it to the image"
    yield Finding(name="git", status="ok", message=machine.git)
    agents = [report for report in machine.drivers if report.program or report.name == config.driver]
    for report in agents:
        wanted = report.name == config.driver
        if report.installed and not report.problem:
            yield Finding(name=report.name, status="ok", message=report.version or "available")
        elif report.installed or wanted:
            yield Finding(
                name=report.name,
                status="error" if wanted else "note",
                message=report.problem or "it is your driver, and is not installed",
                hints=report.hints if report.installed else [install, *report.hints],
            )
    if not any(report.program and report.installed for report in agents):
        hint = f"choose one, and {install}" + ", on the PATH of a login shell" * host.backend.shared
        yield Finding(name="agents", status="note", message="none is installed", hints=[hint])
    if machine.tmux:
        yield Finding(name="tmux", status="ok", message="installed")
    else:
        message = "not installed, so runs there must be headless"
        yield Finding(name="tmux", status="note", message=message, hints=[install])
    yield _sandbox(host, machine)
    if host.backend.shared:
        message = f"it runs {machine.max_running} queued sessions at once, by its own max_running"
    elif host.settings.kubernetes:
        message = "as many sessions run at once as the cluster has room for, unless you give --jobs"
    else:
        message = f"{config.max_running} queued sessions run at once, by this machine's max_running"
    yield Finding(name="queue", status="ok", message=message)


def _sandbox(host: Host, machine: Machine) -> Finding:
    if machine.sandbox_problem and not host.backend.shared:
        message = f"none inside, so the {host.place_word} is the only wall, and repo and strict are refused"
        return Finding(name="sandbox", status="note", message=message)
    if problem := machine.sandbox_problem or machine.strict_problem:
        hints = [f"there: {remedy}" for remedy in machine.sandbox_remedies]
        name = "sandbox" if machine.sandbox_problem else "strict"
        return Finding(name=name, status="note", message=problem, hints=hints)
    return Finding(name="sandbox", status="ok", message="repo and strict work")


def _settings(repo: Repository | None, host: Host, config: Config) -> Iterator[Finding]:
    table, names = f"[hosts.{host.name}]", [*os.environ, *config.secrets]
    for pattern in host.settings.env:
        if found := [name for name in names if fnmatchcase(name, pattern)]:
            yield Finding(name="env", status="ok", message=f"it may be sent {', '.join(sorted(set(found)))}")
        else:
            hint = f"export it before you start a session, or take it out of {table}"
            yield Finding(name="env", status="note", message=f"{pattern} is not set here", hints=[hint])
    for pattern in host.settings.include:
        if repo and (found := ignored_matches(repo, worktrees_folder(repo), [pattern])):
            yield Finding(name="include", status="ok", message=f"it is sent {', '.join(found)}")
        elif repo:
            message = f"no ignored file of this repository matches {pattern}"
            yield Finding(name="include", status="note", message=message)
