"""The reference is the user's own command, and `--verify` checks the other runners against it."""

import pytest
from verdicts import result_of, verdict_of

# Its failure says what of mettle's it has found in its process.
WITNESS = """
    import json, signal, sys
    import sizes

    def is_ours(thing):
        return "mettle" in str(getattr(thing, "__module__", ""))

    def test_large(request):
        modules = [module for name, module in sys.modules.items() if name.startswith(("_pytest", "pluggy"))]
        spaces = [vars(module) for module in modules]
        spaces += [vars(thing) for space in spaces for thing in space.values() if isinstance(thing, type)]
        hook = request.config.hook
        loops = [*hook.pytest_runtestloop.get_hookimpls(), *hook.pytest_runtest_protocol.get_hookimpls()]
        seen = {
            "command": sys.orig_argv[1:3],
            "patched": [name for space in (*spaces, vars(request.node)) for name in space if is_ours(space[name])],
            "replaced": [one.plugin_name for one in loops if is_ours(one.function) and not one.hookwrapper],
            "signals": [number for number in signal.Signals if is_ours(signal.getsignal(number))],
            "is_as_on_disk": sizes.is_large.__code__ in compile(open(sizes.__file__).read(), "", "exec").co_consts,
        }
        assert sizes.is_large(10), json.dumps(seen)
"""
PLAIN = '"command": ["-m", "pytest"], "patched": [], "replaced": [], "signals": [], "is_as_on_disk": true'


@pytest.mark.each_pytest
@pytest.mark.parametrize("isolation", ["process", "auto"])
def test_only_the_reference_is_plain_pytest_with_the_mutation_on_disk(make_project, isolation):
    project = make_project({"sizes.py": "def is_large(n):\n    return n >= 10\n", "test_sizes.py": WITNESS})

    project.mettle("run", "--operator", "shift_boundary", "--isolation", isolation)

    killed = result_of(project, "sizes.py", ">= 10", "> 10")
    output = killed["mutation_result"]["isolation_result"]["value"]["output"]["content"]
    assert '"is_as_on_disk"' in output
    assert (PLAIN in output) == (isolation == "process"), output


def test_the_reference_sees_a_mutant_that_only_pollutes_a_later_test(make_project):
    source = "import logging\n\ndef hush(n):\n    if n > 1:\n        logging.disable(50)\n"
    tests = """
        import logging
        from quiet import hush

        def test_hush():
            assert hush(1) is None

        def test_never_runs_the_code():
            assert not logging.root.manager.disable
    """
    project = make_project({"quiet.py": source, "test_quiet.py": tests})

    result = project.mettle("run", "--operator", "shift_boundary", "--isolation", "process", "--json")

    assert (result.exit_code, result.json["routes"]) == (0, {"process": 1})


def test_verify_fails_on_a_disagreement_whatever_the_threshold(make_project):
    test = """
        import sys
        from sizes import is_large

        def test_that_is_only_strict_in_plain_pytest():
            assert is_large(10) or sys.orig_argv[1] != "-m"
    """
    project = make_project({"sizes.py": "def is_large(n):\n    return n >= 10\n", "test_sizes.py": test})

    result = project.mettle("run", "--operator", "shift_boundary", "--verify", "5", "--fail-under", "0")

    assert result.exit_code == 3
    assert "was survived, and is killed on replay" in result.stderr
    assert verdict_of(project, "sizes.py", ">= 10", "> 10") == "killed"


def test_verify_replays_as_many_as_asked(copy_project):
    result = copy_project("untested_limit").mettle("run", "--verify", "3", "--fail-under", "0", "--json")

    assert (result.exit_code, result.json["verified"], result.json["disagreements"]) == (0, 3, [])
