import codecs
import os
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core import output
from harness.core.errors import InputError
from harness.core.text import cut, cut_start, decode, parse_duration, printable

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
ACCENTED = "e\u0301"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_byte_order_mark_and_line_ending_is_read(encoding):
    assert decode("\ufeffa\r\n日\r😀\u2028\n".encode(encoding), "f") == "a\n日\n😀\u2028\n"
    assert decode("\ufeff".encode(encoding), "f") == ""


@pytest.mark.parametrize(
    ("data", "message"),
    [
        *(("ab".encode(name), "byte order mark") for name in ("utf-16-le", "utf-16-be", "utf-32-le")),
        (b"\x01\x00\x02\x03", "binary"),
        (b"ab\0", "binary"),
        (b"a\nb\ncaf\xe9\n", "f, line 3: this is not UTF-8"),
        (codecs.BOM_UTF8 + b"a\nb\n\xe9", "f, line 3: this is not UTF-8"),
        (b"a\xe6\x97", "f, line 1: this is not UTF-8"),
    ],
)
def test_other_bytes_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        decode(data, "f")


def test_a_table_lines_up_by_columns(capsys):
    output.table((), [(name, "|") for name in ("日本語.txt", "😀", ACCENTED, "plain")])
    assert capsys.readouterr().out.splitlines() == [
        "日本語.txt  |",
        "😀          |",
        f"{ACCENTED}           |",
        "plain       |",
    ]


def test_text_is_cut_between_whole_characters():
    assert [cut("日本語", width) for width in (6, 5, 4)] == ["日本語", "日本…", "日 …"]
    assert [cut_start("日本語", width) for width in (6, 5, 4, 1)] == ["日本語", "…本語", "… 語", "…"]
    assert [cut(ACCENTED * 4, width) for width in (4, 3)] == [ACCENTED * 4, ACCENTED * 2 + "…"]


@given(st.lists(st.tuples(st.integers(1, 10**6), st.sampled_from(list(SECONDS))), min_size=1, max_size=4))
def test_a_duration_is_the_sum_of_its_parts(parts):
    assert parse_duration("".join(f"{n}{unit}" for n, unit in parts)) == sum(n * SECONDS[u] for n, u in parts)


@given(st.text() | st.text("0123456789.smhdw -+einfa"))
def test_any_text_is_a_positive_duration_or_a_clear_error(text):
    try:
        assert 0 < parse_duration(text) < float("inf")
    except InputError as error:
        assert "such as" in error.hints[0]


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")), st.data())
def test_a_saved_file_reads_the_same_in_every_form(line, data):
    encoding = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
    newline = data.draw(st.sampled_from(["\n", "\r\n", "\r"]))
    assert decode(f"{line}{newline}".encode(encoding), "f") == f"{line}\n"


@given(st.text() | st.binary().map(os.fsdecode))
def test_printable_text_holds_nothing_that_a_terminal_obeys(text):
    shown = printable(text)
    assert not [c for c in shown if unicodedata.category(c) in ("Cc", "Cs") and c not in "\n\t"]
    assert printable(shown) == shown
