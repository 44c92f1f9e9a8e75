import codecs
import warnings

import pytest

from testmettle.mutation.source import decode, with_subject


def test_text_has_plain_line_ends_and_no_byte_order_mark():
    assert decode("a.py", "a", codecs.BOM_UTF8 + b"a = 1\r\nb = 2\r\x0c\n").text == "a = 1\nb = 2\n\x0c\n"


def test_losing_its_last_line_does_not_give_a_file_a_final_line_end(module):
    found = module(b"match n:\r\n  case 1: a()\r\n  case 2: b()")
    last = found.mutations("remove_case")[-1]

    assert with_subject(found.file, last.subject, last.source) == b"match n:\r\n  case 1: a()"


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(b"def f(:", id="syntax"),
        pytest.param(b"return 1", id="parses only"),
        pytest.param(b"\n\nname = '\xe9'", id="undeclared encoding"),
        pytest.param(b"# coding: nonesuch\n", id="unknown encoding"),
        pytest.param(b"# coding: hex\n", id="no text encoding"),
        pytest.param(b"# coding: idna\na = 1", id="no encoding for source"),
        pytest.param(b"# coding: utf-7\na = 1+AAo-b = 2", id="hidden line ends"),
        pytest.param(b"a = 1\0", id="null byte"),
        pytest.param(b"a = " + b"(" * 500 + b")" * 500, id="deep brackets"),
        pytest.param(b"a = " + b"-" * 20_000 + b"1", id="deep operators"),
    ],
)
def test_an_unreadable_file_is_a_syntax_error(module, raw):
    with pytest.raises(SyntaxError):
        module(raw)


def test_an_empty_file_has_no_subjects(module):
    assert module(b"").subjects == []


def test_the_compilers_warnings_neither_show_nor_stop_anything(module):
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("error")
        lines = module(rb'found = f"{n is 1}" + "\d"').changed_lines("increment_number")

    assert lines == [r'found = f"{n is 2}" + "\d"']
    assert shown == []


@pytest.mark.parametrize(
    ("raw", "source", "edited"),
    [
        (b"import a\r\nx = [\n1,\r2]\n", "x = [\n3,\n2]", b"import a\r\nx = [\n3,\r2]\n"),
        (b"import a\r\nx = 1\n", "x = 1\ny = 2", b"import a\r\nx = 1\ny = 2\r\n"),
        (b"x = 1", "x = 2\ny = 2", b"x = 2\ny = 2"),
        (codecs.BOM_UTF8 + b"x = 1\n", "x = 2", codecs.BOM_UTF8 + b"x = 2\n"),
        (b"# coding: latin-1\nx = '\xe9'\n", "x = 'é€'", b"# coding: latin-1\nx = '\xe9\\u20ac'\n"),
    ],
)
def test_an_edit_is_written_in_the_files_own_manner(module, raw, source, edited):
    found = module(raw)

    assert with_subject(found.file, found.subjects[0], source) == edited


@pytest.mark.parametrize(("raw", "cause"), [(b"# coding: nonesuch\n", "nonesuch"), (b"a = 1\0", "null bytes")])
def test_the_error_has_the_cause(module, raw, cause):
    with pytest.raises(SyntaxError, match=cause):
        module(raw)
