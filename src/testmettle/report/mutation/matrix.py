"""What each test is worth, in words and as JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from testmettle.model.wording import counted, one_line, some
from testmettle.report.mutation.sessions import BLANK, Line
from testmettle.results.matrix import Catch, Loss, Matrix, idle_tests, redundant_tests, sole_catches

_TESTS_SHOWN = 20  # In each list: about a screen. `--json` has them all.


def matrix_json(matrix: Matrix) -> dict[str, object]:
    return {
        "caught_by_one_test": [
            {"test_id": test, "mutations": [catch.mutation for catch in catches]}
            for test, catches in sole_catches(matrix).items()
        ],
        "catch_nothing": idle_tests(matrix),
        "redundant": [{"test_id": test, "covered_by": others} for test, others in redundant_tests(matrix).items()],
    }


def matrix_lines(matrix: Matrix) -> Iterator[Line]:
    sole, idle, redundant = sole_catches(matrix), idle_tests(matrix), redundant_tests(matrix)
    so_far = "" if matrix.is_complete else " tried so far"
    yield BLANK
    yield f"What each test is worth, by the {counted(matrix.mutations, 'mutation')}{so_far} of this run", None
    yield from _section(
        f"Mutations that only one test catches: {sum(map(len, sole.values())):,}",
        [f"{test}  {len(catches):,} in {_places(catches)}" for test, catches in sole.items()],
    )
    yield from _section(f"Tests that catch nothing: {len(idle):,}", idle)
    together = ". Without all of them, the same mutations are caught" if len(redundant) > 1 else ""
    yield from _section(
        f"Tests that others make redundant: {len(redundant):,}{together}",
        [f"{test}  covered by {some(others)}" for test, others in redundant.items()],
    )


def loss_sentence(loss: Loss) -> str:
    if not loss.alone:
        sentence = "No mutation is caught by this test alone"
    else:
        files = some([path for path, _ in Counter(catch.path for catch in loss.alone).most_common()])
        verb = "is" if len(loss.alone) == 1 else "are"
        sentence = f"{counted(len(loss.alone), 'mutation')} in {files} {verb} caught by this test alone"
    if loss.shared:
        verb = "is" if len(loss.shared) == 1 else "are"
        sentence += f", and {len(loss.shared):,} {verb} caught only by it and other quarantined tests"
    return f"{sentence}."


def loss_lines(loss: Loss) -> Iterator[str]:
    yield loss_sentence(loss)
    by_file = defaultdict(list)
    for catch in (*loss.alone, *loss.shared):
        by_file[catch.path].append(catch.line)
    for path, lines in list(by_file.items())[:_TESTS_SHOWN]:
        numbers = [str(line) for line in dict.fromkeys(sorted(filter(None, lines)))]
        yield one_line(f"  {path}, {'line' if len(numbers) == 1 else 'lines'} {some(numbers, _TESTS_SHOWN)}")


def loss_json(loss: Loss | None) -> dict[str, object]:
    """List what is lost without a test, or give nulls when no matrix knows it."""
    return {
        "caught_alone": loss and [catch.mutation for catch in loss.alone],
        "caught_only_in_quarantine": loss and [catch.mutation for catch in loss.shared],
    }


def _section(title: str, lines: Sequence[str]) -> Iterator[Line]:
    yield title, None
    yield from ((one_line(f"  {line}"), None) for line in lines[:_TESTS_SHOWN])
    if len(lines) > _TESTS_SHOWN:
        yield f"  and {counted(len(lines) - _TESTS_SHOWN, 'more test')}, which --json lists", None


def _places(catches: Sequence[Catch]) -> str:
    return some(list(dict.fromkeys(f"{catch.path}:{catch.line}" if catch.line else catch.path for catch in catches)))
