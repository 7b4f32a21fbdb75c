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
