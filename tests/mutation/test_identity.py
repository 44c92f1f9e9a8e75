"""Identities are stored in accepted lists, so how they are made can never change."""

import pytest

from testmettle.mutation.identity import identity, short_id, site_of, sites_in
from testmettle.mutation.statements import statements_in


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x=f( a,[b,],{c,},)  # why", ["x = f a , [ b ] , { c }"]),
        ("x = a, \\\n  b,", ["x = a , b"]),
        ("a; b;", ["a", "b"]),
        ("if (a := b[c:d]): e: int = lambda: 1", ["if a := b [ c : d ]", "e : int = lambda : 1"]),
        ("x = 'a' \"b\" '''c\n'''", ['x = "abc\n']),
        ('x = """a"""', ['x = "a']),
        ("x = '', '''''', 'long text'", ['x = " , " , "long text']),
        ("x = 'it\\'s', \"\\\"\", '\\xAB\\n'", ['x = "it"s , "" , "\\xab\\n']),
        ("x = F'{a + b} c', t'{ d }', '{ e }'", ['x = "{a+b} c , "{d} , "{ e }']),
        ("x = 1_000, 0XE1, 1., .5, 1E3, 1.0J, 0b1e", ["x = 1000 , 0xe1 , 1.0 , 0.5 , 1000.0 , 1.0j , 0b1e"]),
        ("x = {a: b}\ny = [a,\nb]\n\nz", ["x = { a : b }", "y = [ a , b ]", "z"]),
        (")\n: a\nf(a,\nb", [": a", "f a , b"]),
    ],
)
def test_a_statement_is_spelled_one_way(source, words):
    assert [one.words for one in statements_in(source) if one.words] == words


def test_every_kind_of_header_ends_at_its_colon():
    headers = ["if a", "elif a", "else", "for a in b", "while a", "try", "except", "finally", "with a", "def f"]
    headers += ["class A", "async with a", "match a", "case a"]

    found = statements_in("\n".join(f"{header}: b" for header in headers))

    assert [one.words for one in found] == [words for header in headers for words in (header, "b")]


def test_a_statement_knows_its_lines_and_depth():
    source = "def f(\n):\n\n  # Why.\n  if a: b; '''\n'''\n\tc \\\n  .d"

    assert [one[1:] for one in statements_in(source)] == [(0, 1, 0), (4, 5, 2), (4, 5, 3), (4, 5, 3), (6, 7, 8)]


SOURCE = "def f(a):\n    one()\n    if a:\n        two(1,\n            2)\n        one()\n    one(); three()\n    end()"


@pytest.mark.parametrize(
    ("old", "new", "statement", "becomes"),
    [
        ("f(a)", "f(b)", 0, ["def f b"]),
        ("one()", "pass", 1, ["pass"]),
        ("if a", "if True", 2, ["if True"]),
        ("2)", "3)", 3, ["two 1 , 3"]),
        ("1,\n            2", "2", 3, ["two 2"]),
        ("one();", "pass;", 5, ["pass"]),
        ("three()", "pass", 6, ["pass"]),
        ("end()", "pass", 7, ["pass"]),
        ("end()", "end()\n    more()", 7, ["end", "more"]),
        ("\n    end()", "", 7, []),
        ("    one()\n    if", "    if", 1, []),
        ("one()\n    if a", "x\n    if b", 1, ["x", "if b"]),
    ],
)
def test_an_identity_names_the_statement_and_what_it_becomes(old, new, statement, becomes):
    found = identity("a:f", SOURCE, SOURCE.replace(old, new, 1))

    assert found == f"{site_of(found)}-{short_id(*becomes)}"
    assert sites_in("a:f", SOURCE).index(site_of(found)) == statement


def test_a_site_is_named_for_its_subject_block_words_and_turn():
    assert sites_in("a:f", "async def f():\n  a\n  if b:\n    a\n  a\nc") == [
        short_id("a:f", "", header, words, turn)
        for header, words, turn in [
            ("", "async def f", "1"),
            ("", "a", "1"),
            ("", "if b", "1"),
            ("if b", "a", "1"),
            ("", "a", "2"),
            ("", "c", "1"),
        ]
    ]


@pytest.mark.parametrize(
    ("decorators", "variant"),
    [
        ("@property", ""),
        ("@f.setter", "@ f . setter def f n"),
        ("@other\n@f.deleter", "@ f . deleter def f n"),
        ("@g.register(int)\n@other", "@ g . register int def f n"),
    ],
)
def test_functions_of_one_name_are_told_apart(decorators, variant):
    assert sites_in("a:f", f"{decorators}\ndef f(n):\n  a")[-1] == short_id("a:f", variant, "", "a", "1")


def test_source_without_statements_has_an_identity_too():
    assert identity("a:f", "# Nothing.", "b") == f"{short_id('a:f')}-{short_id('b')}"


def test_a_short_id_is_the_start_of_a_sha_256():
    assert short_id("abc") == "ba7816bf"
    assert short_id("a", "b") == short_id("a\0b")
    assert short_id("\udce9") == short_id("\\udce9")
