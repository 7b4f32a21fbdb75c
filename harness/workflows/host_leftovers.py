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

Leftover = tuple[str, str, Callable[[], None]]
"""Its name, what is to be done, and a function that does it."""


def find_leftovers(repo: Repository, warnings: list[str]) -> list[Leftover]:
    """Only hosts that this repository has used are asked."""
    found: list[Leftover] = []
    for host in (host for host in all_hosts() if follower_lock(repo, host.name).exists()):
        try:
            if project := known_project_key(repo):
                found += (_sessions if host.backend.shared else _places)(repo, host, project)
        except HarnessError as error:
            warnings.append(f"nothing was pruned on {host.name}: {error.message}")
    return found


def _present(repo: Repository) -> list[Record]:
    """Read after the host's list: a place is stored here before it is made there."""
    records, problems = load_all(repo)
    if problems:
        raise HarnessError("damaged_record", f"the record of {', '.join(problems)} cannot be read")
    return [record for record in records if record.placement and record.state != "removed"]


def _places(repo: Repository, host: Host, project: str) -> Iterator[Leftover]:
    def delete(there: Host, place: str) -> None:
        if place not in used():
            there.backend.delete(place)
            _forget(repo, place.removeprefix(f"{project}-"))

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


def _sessions(repo: Repository, host: Host, project: str) -> Iterator[Leftover]:
    def is_used(session: str, token: str, records: list[Record]) -> bool:
        # One that is being made has no token yet.
        return any(r.placement and r.id == session and token in ("", r.placement.token) for r in records)

    def delete(session: str, token: str) -> None:
        if not is_used(session, token, _present(repo)):
            with connect(host, project, project) as connection:
                connection.ask("delete", session=session, token=token, force=True)
            _forget(repo, token)

    with connect(host, project, project) as connection:
        theirs: dict[str, str] = connection.ask("list_sessions", dict[str, str])
    records = _present(repo)
    for session, token in sorted(theirs.items()):
        if is_valid_id(session) and not is_used(session, token, records):
            detail = f"delete what is left of it on {host.name}, with any work that was not fetched"
            yield session, detail, partial(delete, session, token)


def _forget(repo: Repository, token: str) -> None:
    for record in load_all(repo)[0]:
        if record.placement and record.placement.token == token:
            forget_place(repo, record.id)
