"""Checks every mutation of a file the slow way. Needs only the standard library, so any Python can run it:

PYTHONPATH=src python tests/mutation/audit.py FILE ...
"""

import ast
import sys
import warnings
from pathlib import Path
from types import CodeType

from testmettle.mutation.compiling import Unit, signature
from testmettle.mutation.edits import as_edit, rewrite_for
from testmettle.mutation.generate import candidates_in, screened
from testmettle.mutation.operators import select_operators
from testmettle.mutation.source import compile_quietly, decode, parse, with_subject
from testmettle.mutation.subjects import outline


def shape(node, old=None, new=None):
    """A tree as nested tuples, with `new` in the place of `old`."""
    if isinstance(node, list):
        return [shape(item, old, new) for item in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    if node is old:
        return shape(new)
    if isinstance(node, ast.MatchOr) and len(node.patterns) == 1:
        return shape(node.patterns[0])
    fields = [field for field in node._fields if field not in ("kind", "type_comment", "str")]
    return type(node).__name__, [shape(getattr(node, field, None), old, new) for field in fields]


def functions_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from functions_in(constant)


def fingerprint(code):
    positions = tuple(code.co_positions() if hasattr(code, "co_positions") else code.co_lines())
    return getattr(code, "co_qualname", code.co_name), code.co_firstlineno, positions, signature(code)


def faults_in(raw, every=1):
    """Yield what is wrong with the subjects and mutations of a file, looking at one mutation in `every`."""
    file = decode("sample.py", "sample", raw)
    tree = parse(file)
    real = list(functions_in(compile_quietly(file.text, file.path)))
    last_line = 0
    for region in outline(file, tree).regions.values():
        subject = region.subject
        if subject.first_line <= last_line:
            yield f"{subject.identification} overlaps the subject before it"
        last_line = subject.last_line
        if with_subject(file, subject, subject.source) != raw:
            yield f"{subject.identification} changes the file when put back"
        unit = Unit(file, tree, subject).compile(subject.source, file.path)
        if subject.is_function:
            expected, found = (
                {fingerprint(code) for code in codes if subject.first_line <= code.co_firstlineno <= last_line}
                for codes in (real, functions_in(unit))
            )
            if not expected <= found:
                yield f"{subject.identification} compiles differently alone"
        candidates = candidates_in(region, select_operators(["all"]))
        kept = {id(candidate): mutation for mutation, candidate in screened(file, tree, subject, candidates)}
        for candidate in candidates[::every]:
            edit = rewrite_for(candidate.place, candidate.new, file.layout)
            source = as_edit(edit.splices, subject.source, file.layout.offset(subject.first_line)).applied(
                subject.source
            )
            if fault := _fault(tree, candidate, with_subject(file, subject, source), id(candidate) in kept):
                line = edit.site.lineno
                shown = source.split("\n")[max(line - subject.first_line, 0) :][:1]
                yield f"line {line}: {candidate.operator.name} {fault}: {shown}"


def _in_labelled_field(place):
    """An edit in `f"{n + 1=}"` changes the text before the field as well."""
    while place and not isinstance(place.node, ast.FormattedValue):
        place = place.parent
    if not place:
        return False
    before = place.owner.values[: place.owner.values.index(place.node)][-1:]
    return any(isinstance(part, ast.Constant) and part.value.rstrip().endswith("=") for part in before)


def _fault(tree, candidate, mutated, is_kept):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            found = ast.parse(mutated)
        except SyntaxError as error:
            return f"does not parse ({error.msg})"
        try:
            if is_kept:
                compile(mutated, "sample.py", "exec", dont_inherit=True)
        except SyntaxError as error:
            return f"does not compile ({error.msg})"
    if _in_labelled_field(candidate.place):
        return None
    if len(found.body) != len(tree.body):
        return "changes the number of statements"
    line = candidate.place.parent.node if not hasattr(candidate.place.node, "lineno") else candidate.place.node
    index = next(n for n, statement in enumerate(tree.body) if statement.end_lineno >= line.lineno)
    part = slice(index, index + 3)
    if shape(found.body[part]) != shape(tree.body[part], candidate.place.node, candidate.new):
        return "parses to another tree"
    return None


if __name__ == "__main__":
    faults = [f"{path}: {fault}" for path in sys.argv[1:] for fault in faults_in(Path(path).read_bytes())]
    sys.exit("\n".join(faults) or None)
