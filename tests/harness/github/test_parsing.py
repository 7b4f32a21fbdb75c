from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import InputError
from harness.github.dates import parse_date, time_window
from harness.github.names import parse_repository

API = "https://api.github.com"
FORMS = [
    "{}",
    " {}/ ",
    "github.com/{}",
    "https://github.com/{}.git",
    "https://user:secret@GitHub.com/{}/",
    "https://www.github.com/{}/issues/7?q=1#top",
    "git@github.com:{}.git",
    "git@github.com-work:{}",
    "work:{}.git",
    "ssh://git@ssh.github.com:443/{}.git",
]
OWNERS = st.from_regex(r"[A-Za-z0-9][A-Za-z0-9-]{0,8}", fullmatch=True)
NAMES = st.text("aZ0._-", min_size=1, max_size=8).filter(lambda name: name not in (".", ".."))


@given(OWNERS, NAMES)
def test_every_way_to_write_a_repository_means_the_same(owner, name):
    assert {str(parse_repository(form.format(f"{owner}/{name}"), API)) for form in FORMS} == {
        f"{owner}/{name}"
    }


@given(
    st.sampled_from(FORMS), st.text() | st.lists(st.sampled_from([*"a/.?#%@: \n", "..", ".git"])).map("".join)
)
def test_no_text_names_more_than_two_plain_path_segments(form, text):
    with suppress(InputError):
        found = parse_repository(form.format(f"a/{text}"), API)
        for part in (found.owner, found.name):
            assert part.isascii() and part not in ("", ".", "..") and not set(part) & set("/?#%@: \n")


@pytest.mark.parametrize(
    "text", ["", "demo", "a/b/c", "a/..", "../b", "a/...git", "a/b?x", "https://github.com/a"]
)
def test_what_names_no_repository_is_refused(text):
    with pytest.raises(InputError, match="names no GitHub repository"):
        parse_repository(text, API)


def test_a_url_must_be_on_the_configured_server():
    enterprise = "https://git.example.com/api/v3"
    assert str(parse_repository("git@git.example.com:a/b.git", enterprise)) == "a/b"
    for url, api in [("https://gitlab.com/a/b", API), ("https://github.com/a/b", enterprise)]:
        with pytest.raises(InputError, match="but the GitHub API in use"):
            parse_repository(url, api)


def test_a_refusal_does_not_repeat_a_password():
    with pytest.raises(InputError) as refused:
        parse_repository("https://me:hunter2@github.com/only-owner", API)
    assert "hunter2" not in refused.value.message


@given(st.dates(date(1970, 1, 1), date(2099, 12, 31)))
def test_a_day_is_included_whole(day):
    assert time_window(str(day), str(day), None) == {"since": f"{day}T00:00:00Z", "until": f"{day}T23:59:59Z"}


@given(st.datetimes(datetime(1971, 1, 1), datetime(2098, 1, 1)), st.integers(-720, 840))
def test_a_timestamp_keeps_its_moment(moment, minutes):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    parsed = parse_date(moment.isoformat(), end_of_day=True)
    assert parsed.endswith("Z") and datetime.fromisoformat(parsed) == moment.replace(microsecond=0)


@given(st.text() | st.from_regex(r"\d{4}-[01]\d-[0-3]\d(T[0-2]\d:\d\d(Z|[+-]\d\d:\d\d)?)?", fullmatch=True))
def test_any_other_text_is_a_date_or_a_clear_refusal(text):
    try:
        assert 1970 <= datetime.fromisoformat(parse_date(text)).year <= 2099
    except InputError as error:
        assert error.hints


def test_a_span_counts_back_from_now():
    before = datetime.now(UTC).replace(microsecond=0)
    since = datetime.fromisoformat(time_window(None, None, "7d")["since"])
    assert before <= since + timedelta(days=7) <= datetime.now(UTC)
    assert time_window(None, None, "999999w") == {"since": "1970-01-01T00:00:00Z"}
