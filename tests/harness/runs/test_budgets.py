"""Budgets, and totals that say what they lack."""

import pytest

from harness.core.errors import HarnessError
from harness.runs.budget import parse_budget

SPENDS = "emit('Usage', input_tokens=70, output_tokens=30, cost_usd=0.4); repeat()"


@pytest.mark.parametrize(
    ("measure", "amounts", "refused"),
    [
        (
            "cost",
            {"2": 2, " $0.50": 0.5, ".5": 0.5, "None": 0},
            ["0", "-1", "nan", "inf", "1,5", "2k", "", "9" * 400],
        ),
        (
            "tokens",
            {"500": 500, "200K": 200_000, "1.5m": 1_500_000, "20,000": 20_000},
            ["0", "1.5", "1,5", "$3"],
        ),
        ("time", {"1h30m": 5400, "none": 0}, ["0", "soon"]),
    ],
)
def test_amounts_are_read_as_people_type_them(measure, amounts, refused):
    assert {typed: parse_budget(measure, typed) for typed in amounts} == amounts
    for typed in refused:
        with pytest.raises(HarnessError, match="above zero"):
            parse_budget(measure, typed)


@pytest.mark.slow
def test_a_budget_covers_every_run_and_stops_the_agent_at_its_report(runs):
    assert runs.run(SPENDS, max_cost=0.7, max_tokens=290).state == "finished"

    record = runs.resume(prompt="more", args=(SPENDS + "; until('never')",))
    assert (record.state, record.run.reason) == (
        "failed",
        "it reached its cost budget of $0.70, with $0.80 spent",
    )
    assert runs.checkout.error("resume", "s", "-p", "more")["kind"] == "budget_spent"

    record = runs.resume(prompt="more", max_cost=0, args=(SPENDS + "; until('never')",))
    assert record.run.reason == "it reached its token budget of 290 tokens, with 300 tokens spent"

    flags = ("--max-tokens", "none", "--max-time", f"{record.totals.duration_s + 0.2:.3f}")
    ended = runs.checkout.gz("resume", "s", *flags, "--", "until('never')", code=4)
    assert "time budget" in ended.stdout and "resume s --max-time MORE" in ended.stderr


@pytest.mark.slow
def test_what_cannot_be_measured_is_refused_and_totals_say_so(runs):
    human = runs.checkout
    for flag in ("--max-cost", "--max-tokens"):
        assert human.error("new", "--driver", "shell", flag, "5", "--", "true")["kind"] == "unsupported"
    no_price = "emit('Usage', input_tokens=7, output_tokens=3, cost_usd=None); repeat()"
    assert "reported no cost" in runs.run(no_price, name="free", max_cost=5).run.reason
    runs.run(SPENDS)
    assert human.json("metrics", "s")["partial"] == []

    total = human.json("metrics")
    assert (total["cost_usd"], total["partial"]) == (0.4, ["cost"])
    assert "$0.40+" in human.gz("metrics").stdout
    assert human.json("metrics", "--state", "failed")["cost_usd"] is None

    runs.resume(prompt="more", args=(no_price,))
    human.gz("rm", "s", "--force")
    assert human.json("metrics")["tokens"]["input"] == 7
    total = human.json("metrics", "--all")
    assert (total["tokens"]["input"], total["sessions"][1]["partial"]) == (84, ["cost"])
