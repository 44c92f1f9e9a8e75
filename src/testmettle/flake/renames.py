"""Works out which tests a rename means, and their new ids. Pure."""

from testmettle.flake.model import Test
from testmettle.flake.quarantine.entries import is_node_id, names_case
from testmettle.flake.queries import find_test
from testmettle.model.errors import UserError
from testmettle.model.test_ids import history_id, junit_names, node_ending


def renamed_test(stored: dict[int, Test], old: str, new: str) -> dict[Test, Test]:
    """Map the test that `old` names to its new self. A pytest node id means all its cases, in every suite."""
    cases = [test for test in stored.values() if is_node_id(old) and names_case(node_ending(old), test.test_id)]
    if not cases:
        test = stored[find_test(stored, old)]
        return _changed({test: _known(stored, test, new) or _named(test, new)})
    function = junit_names(old)[1]
    return _changed({test: _named(test, new + test.name.removeprefix(function)) for test in cases})


def renamed_by_part(stored: dict[int, Test], old: str, new: str) -> dict[Test, Test]:
    """Map every test that has `old` in its id to itself with `new` in its place."""

    def replaced(text: str | None) -> str | None:
        return text and text.replace(old, new)

    renamed = {}
    for test in stored.values():
        # Once a test has run under its new name, that may hold the old one too.
        if old in test.test_id and not (old in new and new in test.test_id):
            test_id = test.test_id.replace(old, new)
            after = Test(test_id, replaced(test.suite), replaced(test.module), test.name.replace(old, new))
            renamed[test] = _split(test_id) if "::" in old + new else after
    if not renamed:
        raise UserError(f"No test has `{old}` in its id.", "`mettle flake list --all` lists the ids.")
    return _changed(renamed)


def _known(stored: dict[int, Test], old: Test, name: str) -> Test | None:
    """Find a test that has already run under the new name. Of several, the one in the old test's suite and class."""
    found = [test for test in stored.values() if test != old and name in (test.test_id, test.name)]
    beside = [test for test in found if (test.suite, test.module) == (old.suite, old.module)]
    if len(found) > 1 and len(beside) != 1:
        raise UserError(f"`{name}` matches {len(found):,} tests.", "Give the new name as a whole id.")
    return next(iter(beside or found), None)


def _named(test: Test, name: str) -> Test:
    """Give a test a pytest node id, a whole id, or only another last part."""
    if is_node_id(name) and name.partition("::")[0].endswith(".py"):
        module, name = junit_names(name)
    elif name.count("::") >= 2:
        return _split(name)
    else:  # jest-junit and CTest repeat the name as the classname.
        module = name if test.module == test.name else test.module or ""
    suite = test.test_id.removesuffix(history_id("", test.module or "", test.name))
    if suite == test.test_id:  # Another producer's id, which need not have three parts.
        return Test(name, test.suite, test.module, name)
    return Test(history_id(suite, module, name), test.suite, module, name)


def _split(test_id: str) -> Test:
    if test_id.count("::") < 2:
        return Test(test_id, None, None, test_id)
    return Test(test_id, *test_id.split("::", 2))


def _changed(renamed: dict[Test, Test]) -> dict[Test, Test]:
    if not (changed := {old: new for old, new in renamed.items() if old.test_id != new.test_id}):
        raise UserError("The new name is the same as the old one.", "Give the name that the test has now.")
    return changed
