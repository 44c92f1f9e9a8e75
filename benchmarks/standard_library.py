"""Generates every mutation of the standard library's top-level modules, with all operators, and checks each.

None may crash the generator, and each must compile and differ from the original. Needs only the standard library,
so any Python can run it on its own modules:

    PYTHONPATH=src python benchmarks/standard_library.py [MODULE ...]

Compiling a whole module for each mutation would take hours. Whether a top-level statement compiles does not depend
on its neighbours, nor a method on the rest of its class. So a function is compiled alone, in an empty class if it is
indented, and anything else with the top-level statement around it. This shares no code with the generator's own check.
"""

import ast
import sys
import sysconfig
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import CodeType

from testmettle.model.subjects import Subject
from testmettle.mutation.generate import mutations_in
from testmettle.mutation.operators import select_operators
from testmettle.mutation.source import SourceFile, decode, parse
from testmettle.mutation.subjects import subjects_in


def surroundings(file: SourceFile, tree: ast.Module, subject: Subject) -> tuple[str, str]:
    """The text to compile before a subject and after it."""
    if subject.is_function:
        return "class _:\n" if subject.source[0] in " \t" else "", "\n"
    spans = [(file.layout.first_line(statement), statement.end_lineno) for statement in tree.body]
    around = [(first, last) for first, last in spans if first <= subject.last_line and subject.first_line <= last]
    before = file.layout.lines[around[0][0] - 1 : subject.first_line - 1]
    after = file.layout.lines[subject.last_line : around[-1][1]]
    return "\n".join([*before, ""]), "\n".join(["", *after, ""])


def effect(value: object) -> object:
    if not isinstance(value, CodeType):
        return repr(value)
    return value.co_code, value.co_names, value.co_varnames, [*map(effect, value.co_consts)]


def outcomes(path: Path) -> Iterator[tuple[str, str]]:
    """For each mutation, what came of it and where it is."""
    file = decode(path.name, path.stem, path.read_bytes())
    tree = parse(file)
    for subject in subjects_in(file, tree):
        before, after = surroundings(file, tree, subject)
        original = before + subject.source + after
        original_effect = effect(compile(original, path.name, "exec"))
        for mutation in mutations_in(file, tree, [subject], select_operators(["all"])):
            mutated, where = before + mutation.source + after, f"{path.name}:{mutation.line} {mutation.operator}"
            try:
                code = compile(mutated, path.name, "exec")
            except SyntaxError as error:
                yield "does not compile", f"{where}: {error.msg}"
                continue
            if effect(code) != original_effect:
                yield "other bytecode", where
            elif ast.dump(ast.parse(mutated)) != ast.dump(ast.parse(original)):
                yield "same bytecode", where  # The statements of a long subject are not compared.
            else:
                yield "same tree", where


def main(names: list[str]) -> int:
    warnings.simplefilter("ignore")
    folder = Path(sysconfig.get_path("stdlib"))
    paths = [folder / f"{name}.py" for name in names] or sorted(folder.glob("*.py"))
    counts = Counter[str]()
    for path in paths:
        try:
            for outcome, where in outcomes(path):
                counts[outcome] += 1
                if outcome != "other bytecode":
                    print(f"{outcome}: {where}", flush=True)
        except Exception:
            counts["crash"] += 1
            print(f"crash: {path.name}\n{traceback.format_exc()}", flush=True)
    failures = counts["crash"] + counts["does not compile"] + counts["same tree"]
    print(f"Python {sys.version.split()[0]}, {len(paths)} modules, {time.process_time():.0f} CPU seconds")
    print(f"{counts.total() - counts['crash']:,} mutations, {failures} failures: {dict(counts)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
