"""Agents change their output without notice. Nothing that they send may raise, or open a gate."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivers import MODES, Decision, events
from drivers.native import TranscriptReader
from drivers.registry import load_driver
from tests.drivers.exchanges import EXCHANGES, TRANSCRIPT, Playback

pytestmark = pytest.mark.slow

ODD_VALUES = [None, True, -1, 1e400, 10**400, "", "\0\ud800", [], [None, {"text": 1}], {}, {"type": []}]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


def places(value):
    """Every (container, key) inside a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def survives(driver, intent, steps):
    Path(TRANSCRIPT).unlink(missing_ok=True)
    run = Playback(driver.translator(intent), Decision(False)).play(steps)
    run.translator.failure(0)
    json.dumps(run.translator.memory, allow_nan=False)
    assert all(0 <= total < 2**60 for total in run.spent())
    open_calls = set()
    for event in run.events:
        if isinstance(event, events.ToolStarted):
            assert (type(event.id), type(event.tool), type(event.input)) == (str, str, dict)
            open_calls.add(event.id)
        elif isinstance(event, events.ToolFinished):
            open_calls.remove(event.id)
    return run


@pytest.mark.parametrize("name", EXCHANGES)
def test_any_one_field_may_have_any_type(intent, name):
    driver, steps = load_driver(name), json.loads(json.dumps(EXCHANGES[name]()))
    intents = [intent("supervised"), intent("readonly", interactive=True)]
    for number, (holder, key) in enumerate([place for _, value in steps for place in places(value)]):
        original = holder[key]
        for turn, holder[key] in enumerate(ODD_VALUES):
            run = survives(driver, intents[(number + turn) % 2], steps)
            assert '"allow"' not in "".join(run.replies)
        holder[key] = original


@pytest.mark.parametrize("name", EXCHANGES)
@settings(max_examples=40)
@given(data=st.data())
def test_steps_may_be_mangled_repeated_and_out_of_order(intent, name, data):
    steps = data.draw(st.lists(st.sampled_from(EXCHANGES[name]()), min_size=1, max_size=15))
    steps = json.loads(json.dumps(steps))
    found = [place for _, value in steps for place in places(value)]
    for index, value in data.draw(st.lists(st.tuples(st.integers(0, len(found) - 1), JSON), max_size=4)):
        holder, key = found[index]
        holder[key] = value
    mode, interactive = data.draw(st.sampled_from(MODES)), data.draw(st.booleans())
    # Memory is what an earlier run stored, and `survives` holds each run to storing only finite numbers.
    memory = {"spent": json.loads(json.dumps(data.draw(JSON)), parse_constant=str)}
    survives(load_driver(name), intent(mode, interactive=interactive, memory=memory), steps)


@pytest.mark.parametrize("name", EXCHANGES)
@settings(max_examples=20)
@given(line=st.text() | JSON.map(json.dumps) | st.sampled_from(["[" * 100_000, "9" * 10_000, '{"type":']))
def test_a_line_that_means_nothing_is_at_most_a_note(intent, name, line):
    assert all(isinstance(event, events.Note) for event in load_driver(name).translator(intent()).line(line))


def test_a_transcript_is_read_from_now_on_in_whole_lines():
    path = Path(TRANSCRIPT)
    path.write_text('{"old": 1}\n')
    transcript = TranscriptReader(TRANSCRIPT)
    path.write_text('{"old": 1}\n{"new": 2}\n{"tor')
    assert list(transcript) == [{"new": 2}]
    path.write_text('{"old": 1}\n{"new": 2}\n{"torn": 3}\n')
    assert list(transcript) == [{"torn": 3}]


def test_a_transcript_that_is_no_file_is_never_opened():
    os.mkfifo(TRANSCRIPT)  # reading it would hang the supervisor
    assert list(TranscriptReader(TRANSCRIPT)) == []
