import json

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.sessions.log import append, make_event, read_backwards, read_from


@settings(max_examples=30)
@given(steps=st.lists(st.integers(0, 100_000) | st.binary(max_size=20), max_size=8))
def test_a_log_survives_torn_and_foreign_lines(tmp_path, steps):
    log, written = tmp_path / "log", []
    log.write_bytes(b"")
    for step in steps:
        if isinstance(step, int):
            written.append(make_event("s", "READ", "note", {"message": "x" * step}))
            append(log, written[-1])
        else:
            with log.open("ab") as file:
                file.write(step + json.dumps(make_event("s", "READ", "torn", {})).encode()[:-3])
    assert [event for event, _ in read_from(log)] == written
    assert list(read_backwards(log)) == written[::-1]


def test_logs_as_json_prints_whole_events_in_one_form_whoever_wrote_them(human, agent):
    log, event = human / ".git/harness/s.events.jsonl", make_event("s", "READ", "note", {"message": "é\x1b"})
    log.write_bytes(b"")
    append(log, event)
    with log.open("a", newline="") as file:
        file.write(json.dumps(event, ensure_ascii=False) + "\n")
        file.write(json.dumps(event, separators=(",", ":")) + "\n")
        file.write(json.dumps(event) + "\r\n")
        file.write('{"v": 1, "torn": {"data": {}}\n{"v": 1, "data": {}}\n')
    assert human.gz("session", "logs", "s", "--json").stdout == 4 * (json.dumps(event) + "\n")
