"""A run's options reach the supervisor and the record whole."""

import json
from dataclasses import asdict

from harness.runs.spec import REMEMBERED, RunSpec
from harness.sessions.schema import Record


def test_options_survive_the_trip_to_a_detached_supervisor():
    spec = RunSpec(session="s", driver="shell", mode="readonly", effective_sandbox="repo", args=("a", "b c"))
    assert RunSpec.from_json(json.loads(json.dumps(asdict(spec)))) == spec


def test_each_remembered_option_has_a_field_in_the_record():
    assert set(REMEMBERED) <= set(Record.model_fields)
