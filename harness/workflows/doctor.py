"""Check the machine and the repository, and say how to fix what is wrong. It repairs nothing."""

import shutil
from collections.abc import Iterator
from typing import Literal

from harness.core import platforms
from harness.core.errors import HarnessError
from harness.core.files import user_config_dir
from harness.core.model import Model
from harness.core.text import plural
from harness.git.refs import list_refs, resolve
from harness.git.runner import require_version
from harness.isolation.bubblewrap import sandbox_problem, sandbox_remedies
from harness.project.config import TEAM_FILE, load_config
from harness.project.repository import Repository, find_repository
from harness.runs import notifier
from harness.sessions.records import load_all
from harness.sessions.schema import now
from harness.workflows.agents import list_drivers
from harness.workflows.spares import describe_spares, ready_spares, size_of
from harness.worktrees.folders import worktrees_folder
from harness.worktrees.locate import open_worktree


class Finding(Model):
    name: str
    status: Literal["ok", "note", "error"]
    """A note is about something optional."""
    message: str
    hints: list[str] = []


class Diagnosis(Model):
    ok: bool
    checks: list[Finding]


def diagnose(*, send_notice: bool = False) -> Diagnosis:
    findings, repo, name = [], None, "git"
    try:
        findings.append(Finding(name=name, status="ok", message=require_version()))
        name = "repository"
        repo = find_repository()
        findings += _repository(repo)
    except HarnessError as error:
        findings.append(finding_for(name, error, "note" if error.kind == "no_repository" else "error"))
    try:
        findings += _configuration(repo)
        findings += _agents(repo)
        findings.append(_notices(repo, send_notice))
    except HarnessError as error:
        findings.append(finding_for("config", error))
    findings += _optional_programs()
    return Diagnosis(ok=all(finding.status != "error" for finding in findings), checks=findings)


def finding_for(name: str, error: HarnessError, status: Literal["note", "error"] = "error") -> Finding:
    return Finding(name=name, status=status, message=error.message, hints=error.hints)


def _repository(repo: Repository) -> Iterator[Finding]:
    if resolve(repo.git, "HEAD"):
        yield Finding(name="repository", status="ok", message=str(repo.checkout))
    else:
        yield Finding(name="repository", status="error", message="it has no commit yet", hints=["git commit"])
    if repo.git.maybe("var", "GIT_COMMITTER_IDENT") is None:
        hints = ["set user.name and user.email with git config"]
        yield Finding(name="identity", status="note", message="get needs to know who you are", hints=hints)
    records, problems = load_all(repo)
    present = [record for record in records if record.has_worktree]
    for record in present:
        try:
            open_worktree(repo, record)
        except HarnessError as error:
            problems[record.id] = error
    yield from (finding_for("sessions", error) for error in problems.values())
    if not problems:
        yield Finding(name="sessions", status="ok", message=plural(len(present), "session"))


def _configuration(repo: Repository | None) -> Iterator[Finding]:
    config = load_config(repo)
    if config.untrusted:
        message = f"{TEAM_FILE} waits for your trust: {', '.join(sorted(config.untrusted))}"
        yield Finding(name="config", status="note", message=message, hints=["gz-ia trust"])
    else:
        yield Finding(name="config", status="ok", message="valid")
    if config.hosts:
        hints = [f"to try one: gz-ia host check {next(iter(config.hosts))}"]
        yield Finding(
            name="hosts", status="ok", message=f"{', '.join(config.hosts)}; not contacted", hints=hints
        )
    if repo is None:
        return
    branch = config.branch_prefix.rpartition("/")[0]
    if branch and f"refs/heads/{branch}" in list_refs(repo.git, f"refs/heads/{branch}"):
        hints = [f"rename it, or set branch_prefix in {TEAM_FILE}"]
        yield Finding(
            name="branches", status="error", message=f"the branch {branch} is in the way", hints=hints
        )
    if "worktrees" not in config.untrusted and worktrees_folder(repo).is_relative_to(repo.checkout):
        yield Finding(
            name="worktrees",
            status="note",
            message="inside the checkout, where watchers and test runners such as Jest may see them",
            hints=['if that gets in the way, set: worktrees = "~/worktrees/{repo}"'],
        )
    yield from _spares(repo, config.spare)


def _spares(repo: Repository, wanted: int) -> Iterator[Finding]:
    ready = ready_spares(repo) if wanted else []
    message = f"{len(ready)} of {wanted} ready, {size_of(ready)}"
    if wanted and len(ready) >= wanted:
        yield Finding(name="spares", status="ok", message=message)
    elif wanted:
        yield Finding(name="spares", status="note", message=message, hints=["make them: gz-ia prepare"])
    elif left := describe_spares(repo):
        message = f"spare = 0, but there is still: {left}"
        yield Finding(name="spares", status="note", message=message, hints=["to free the disk: gz-ia prune"])


def _agents(repo: Repository | None) -> Iterator[Finding]:
    for report in list_drivers(repo):
        if report.installed and not report.problem:
            words = (
                report.version or "available",
                report.default and "default",
                not report.verified and "unverified",
            )
            yield Finding(name=report.name, status="ok", message=", ".join(word for word in words if word))
        else:
            status: Literal["note", "error"] = "error" if report.default else "note"
            yield Finding(
                name=report.name, status=status, message=report.problem or "not installed", hints=report.hints
            )


def _notices(repo: Repository | None, send: bool) -> Finding:
    """Unasked, this sends nothing, since the command may page someone."""
    settings = load_config(None).notify
    status: Literal["note", "error"] = "error" if send else "note"
    ways = " and ".join(way for way in ("desktop", "command") if getattr(settings, way))
    if not ways:
        hint = (
            f"to be told when an agent waits, add [notify] desktop = true to {user_config_dir()}/config.toml"
        )
        return Finding(name="notices", status=status, message="off", hints=[hint])
    if send:
        event = {"ts": now(), "repository": repo and str(repo.checkout), "session": "doctor"}
        notifier.send(settings, [event | {"state": "finished", "detail": "Notices work.", "approval": None}])
    program, hints = platforms.desktop_notice("", "")[0], ["send one now: gz-ia doctor --notify"]
    if settings.desktop and not shutil.which(program):
        hint = "install it (libnotify-bin or libnotify on Linux), or use [notify] command instead"
        return Finding(name="notices", status=status, message=f"{program} is not installed", hints=[hint])
    if problems := notifier.last_problems():
        message = f"the latest one failed: {'; '.join(problems)}"
        return Finding(name="notices", status=status, message=message, hints=hints)
    if problems is None:
        return Finding(name="notices", status="note", message=f"{ways}; none has been sent yet", hints=hints)
    return Finding(name="notices", status="ok", message=f"{ways}; the latest one was sent")


def _optional_programs() -> Iterator[Finding]:
    if found := shutil.which("tmux"):
        yield Finding(name="tmux", status="ok", message=found)
    else:
        message = "not installed, so only headless runs can be detached"
        yield Finding(name="tmux", status="note", message=message, hints=["install the tmux package"])
    if problem := sandbox_problem():
        yield Finding(name="sandbox", status="note", message=problem, hints=sandbox_remedies(problem))
    else:
        yield Finding(name="sandbox", status="ok", message="bubblewrap works")
        if problem := sandbox_problem(strict=True):
            yield Finding(name="strict", status="note", message=problem, hints=sandbox_remedies(problem))
        else:
            hint = 'to hide your files, keys and network from agents: --sandbox strict, or sandbox = "strict"'
            yield Finding(name="strict", status="ok", message="the strict sandbox works", hints=[hint])
