"""Find what an interrupted `new` or `rm` has left on a host, for `prune`."""

from collections.abc import Callable, Iterator
from functools import partial

from harness.core.errors import HarnessError
from harness.hosts.connection import connect
from harness.hosts.host import Host, all_hosts, known_project_key
from harness.hosts.release import forget_place
from harness.project.repository import Repository
from harness.sessions.paths import follower_lock, is_valid_id
from harness.sessions.records import load_all
from harness.sessions.schema import Record
from harness.workflows.host_control import fetch_now
from harness.workflows.remove import remove_sessions
from harness.workflows.restore import restore_session

Leftover = tuple[str, str, Callable[[], None]]
"""Its name, what is to be done, and a function that does it."""


def find_leftovers(repo: Repository, warnings: list[str], *, force: bool) -> list[Leftover]:
    """Only hosts that this repository has used are asked. Without `force`, no work is deleted unfetched."""
    found: list[Leftover] = []
    for host in (host for host in all_hosts() if follower_lock(repo, host.name).exists()):
        try:
            if (project := known_project_key(repo)) and host.backend.shared:
                found += _sessions(repo, host, project, force, warnings)
            elif project:
                found += _places(repo, host, project, force)
        except HarnessError as error:
            warnings.append(f"nothing was pruned on {host.name}: {error.message}")
    return found


def _present(repo: Repository) -> list[Record]:
    """Read after the host's list: a place is stored here before it is made there."""
    records, problems = load_all(repo)
    if problems:
        raise HarnessError("damaged_record", f"the record of {', '.join(problems)} cannot be read")
    return [record for record in records if record.placement and record.state != "removed"]


def _places(repo: Repository, host: Host, project: str, force: bool) -> Iterator[Leftover]:
    def delete(there: Host, place: str) -> None:
        token = place.removeprefix(f"{project}-")
        _finish_removal(repo, token, force)
        if place not in used():
            there.backend.delete(place)
            _forget(repo, token)

    def used() -> set[str]:
        return {record.placement.place for record in _present(repo) if record.placement}

    # A removed session may have left its place in another context, or with another engine.
    removed = (each for each in load_all(repo)[0] if each.state == "removed" and each.host == host.name)
    hosts = [host, *(host.at(each.placement.address) for each in removed if each.placement)]
    distinct = {each.settings.model_dump_json(): each for each in hosts}.values()
    found = {place: there for there in distinct for place in there.backend.places(project)}
    detail = f"delete a {host.place_word} on {host.name} that no session has"
    for place in sorted(found.keys() - used()):
        yield place, detail, partial(delete, found[place], place)


def _sessions(
    repo: Repository, host: Host, project: str, force: bool, warnings: list[str]
) -> Iterator[Leftover]:
    def is_used(session: str, token: str, records: list[Record]) -> bool:
        # One that is being made has no token yet.
        return any(r.placement and r.id == session and token in ("", r.placement.token) for r in records)

    def delete(session: str, token: str) -> None:
        _finish_removal(repo, token, force)
        if not is_used(session, token, _present(repo)):
            with connect(host, project, project) as connection:
                connection.ask("delete", session=session, token=token, force=True)
            _forget(repo, token)

    with connect(host, project, project) as connection:
        theirs: dict[str, tuple[str, bool]] = connection.ask("list_sessions", dict[str, tuple[str, bool]])
    records = _present(repo)
    known = {each.placement.token for each in load_all(repo)[0] if each.placement}
    for session, (token, has_run) in sorted(theirs.items()):
        if not is_valid_id(session) or is_used(session, token, records):
            continue
        detail = f"delete what is left of it on {host.name}"
        if token in known or not has_run:
            yield session, detail, partial(delete, session, token)
        elif force:
            yield session, f"{detail}, with any work that was not fetched", partial(delete, session, token)
        else:
            warnings.append(
                f"{host.name} has a session {session} that is not known here, and may hold work; "
                f"to see it there: gz-ia host in {project} session diff {session}; "
                "to delete it: gz-ia session prune --force"
            )


def _finish_removal(repo: Repository, token: str, force: bool) -> None:
    """It was removed while its host was out of reach. Remove it again, so that all of it is kept here."""
    if not (record := _placed_with(repo, token)) or not record.removal:
        return
    restore_session(repo, record.id)
    fetch_now(repo, record.id)
    (removed,) = remove_sessions(repo, [record.id], force=not record.removal.all_got)
    stays = [warning for warning in removed.warnings if f"stays on {record.host}" in warning]
    if stays and not force:
        raise HarnessError("cannot_keep", f"{stays[0]}; to delete it anyway: gz-ia session prune --force")


def _placed_with(repo: Repository, token: str) -> Record | None:
    return next(
        (each for each in load_all(repo)[0] if each.placement and each.placement.token == token), None
    )


def _forget(repo: Repository, token: str) -> None:
    if record := _placed_with(repo, token):
        forget_place(repo, record.id)
