import codecs

from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.mutation.source import with_subject

LINES = [
    "@decorate",
    "def label(n):",
    "{indent}if n >= 10:  # {word}",
    "{indent}{indent}use(",
    "{indent}{indent}{indent}key=1,",
    "{indent}{indent})",
    "\f",
    '{indent}return "{word}", f"{word}{{n + 3}}"',
]
ENCODINGS = {
    "utf-8": "größe\u2028",
    "utf-8-sig": "日本語",
    "latin-1": "café\x85",
    "shift_jis": "表示",
    "cp1251": "цена",
}


@st.composite
def files(draw):
    encoding = draw(st.sampled_from(sorted(ENCODINGS)))
    cookie = [] if encoding.startswith("utf-8") else [f"# coding: {encoding}"]
    indent = draw(st.sampled_from([" ", "    ", "\t", "\t  "]))
    lines = cookie + [line.format(indent=indent, word=ENCODINGS[encoding]) for line in LINES]
    ends = [draw(st.sampled_from(["\n", "\r\n", "\r"])) for _ in lines]
    ends[-1] = draw(st.sampled_from([ends[-1], ""]))
    return "".join(map(str.__add__, lines, ends)).encode(encoding)


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(raw=files())
def test_an_edit_changes_its_own_bytes_and_no_others(module, raw):
    found = module(raw)
    edited = {with_subject(found.file, m.subject, m.source) for m in found.mutations()}
    without_line = b"".join(line for line in raw.splitlines(keepends=True) if b"key=1" not in line)

    assert {raw.replace(b">= 10", b"> 10"), raw.replace(b"n + 3", b"n - 3"), without_line} <= edited
    assert with_subject(found.file, found.subjects[0], found.subjects[0].source) == raw


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(raw=files())
def test_every_mutated_file_reads_back_as_its_mutation(module, raw):
    found = module(raw)
    for mutation in found.mutations("all"):
        mutated = with_subject(found.file, mutation.subject, mutation.source)

        assert module(mutated).file.text == found.file.text.replace(mutation.subject.source, mutation.source)
        assert mutated.startswith(codecs.BOM_UTF8) == raw.startswith(codecs.BOM_UTF8)
