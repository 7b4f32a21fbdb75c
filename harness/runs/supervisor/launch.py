"""From a run's options to a command: ask the driver for its plan, write its files, and isolate it."""

import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from drivers import Driver, Intent, Launch, Needs, Translator
from harness.core.files import private_dir, write_atomically
from harness.core.secrets import without_secrets
from harness.isolation.run import Isolation
from harness.isolation.strict.hosts import HostPolicy
from harness.project.repository import Repository
from harness.runs import client
from harness.runs.budget import spent
from harness.runs.catalog import driver_refusals
from harness.runs.spec import RunSpec
from harness.runs.strict import needs_of
from harness.runs.supervisor.agent import AgentCommand
from harness.sessions.paths import kept_home_folder, run_files
from harness.sessions.records import editing
from harness.sessions.schema import Record
from harness.sessions.socket_folder import AGENT_SOCKET
from harness.toolkits.find import run_toolkits
from harness.toolkits.instructions import run_instructions
from harness.toolkits.skills import find_skills
from harness.worktrees.environment import outside_paths
from harness.worktrees.locate import session_environment


@dataclass(frozen=True)
class LaunchPlan:
    launch: Launch
    translator: Translator
    command: AgentCommand


def plan_run(
    repo: Repository,
    record: Record,
    spec: RunSpec,
    driver: Driver,
    isolation: Isolation,
    *,
    worktree: Path,
    socket_folder: Path,
    hosts: HostPolicy | None,
    gz_tools: Collection[str],
    sends_notices: bool,
) -> LaunchPlan:
    """Only a strict run has `hosts`."""
    files, socket = run_files(repo, record.id), str(socket_folder / AGENT_SOCKET)
    shutil.rmtree(files, ignore_errors=True)
    env = {**session_environment(repo, record), "GZ_IA_SESSION": record.id, "GZ_IA_RUN": socket_folder.name}
    env["PWD"] = str(isolation.folder)
    intent = spec.intent(
        worktree=worktree,
        folder=isolation.folder,
        checkout=repo.checkout,
        private_dir=private_dir(files),
        env=without_secrets(env),
        outside_paths=outside_paths(worktree),
        hook=client.command("hook", socket),
        mcp=client.command("mcp", socket),
        gz_tools=gz_tools,
        acp_bridge=(sys.executable, "-P", "-m", "harness.agent.acp.main"),
        instructions=run_instructions(repo, record) if driver.takes_instructions else "",
        conversation=record.conversations.get(spec.driver),
        memory=record.driver_memory.get(spec.driver, {}),
        max_cost_usd=spec.max_cost - spent(record.totals, "cost") if spec.max_cost else None,
        max_tokens=int(spec.max_tokens - spent(record.totals, "tokens")) if spec.max_tokens else None,
        git_dirs=tuple(isolation.git_dirs),
    )
    intent, needs = _for_strict(repo, driver, intent) if hosts else (intent, Needs())
    with driver_refusals():
        launch = driver.plan(intent)
    for name, text in launch.files.items():
        write_atomically(files / name, text.encode(errors="replace"), durable=False)
    if launch.insertions:
        with editing(repo, record.id) as stored:
            known = stored.provisioned.insertions
            known += [pair for added in launch.insertions if (pair := (added.path, added.text)) not in known]
    private = [(files / name, shared) for name, shared in launch.private_folders.items()]
    if hosts:
        private += [(folder, seen_at) for seen_at, folder in intent.kept.items()]
        skills = [skill.file.parent for skill in find_skills(run_toolkits(repo, record))[0].values()]
        argv, env = isolation.wrap_strictly(launch.argv, env, launch.env, private, needs, hosts, skills)
    else:
        argv, env = isolation.wrap(list(launch.argv), {**intent.env, **launch.env}, private)
    # Any command that looks at a lost run closes it, and sends its notice.
    close_run = (
        sys.executable,
        "-P",
        "-m",
        "harness",
        "-C",
        str(repo.checkout),
        "session",
        "show",
        record.id,
    )
    command = AgentCommand(
        argv,
        without_secrets(env),
        intent.cwd,
        socket_folder.name,
        socket_folder,
        terminal=spec.interactive,
        if_lost=close_run if sends_notices else (),
    )
    return LaunchPlan(launch, driver.translator(intent), command)


def _for_strict(repo: Repository, driver: Driver, intent: Intent) -> tuple[Intent, Needs]:
    intent = replace(intent, env=intent.outside_env)  # even a driver that knows no better is safe here
    needs = needs_of(driver, intent) or Needs()
    folders = driver.conversation_folders
    kept = {Path.home() / name: kept_home_folder(repo, intent.session, name) for name in folders}
    return replace(intent, env={**intent.env, **needs.env}, kept=kept), needs
