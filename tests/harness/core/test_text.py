import codecs

import pytest

from harness.core import output
from harness.core.errors import InputError
from harness.core.text import cut, cut_start, decode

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
