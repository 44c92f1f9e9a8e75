import itertools
import os
import threading
from contextlib import contextmanager, suppress
from multiprocessing.connection import Listener

import pytest
from harness import WINDOWS, Project
from verdicts import result_of, verdict_of

from testmettle.results.journal import read_journal

LUCKY = "tests/test_billing.py::test_lucky"
QUARANTINE = {"mettle-quarantine.toml": f'[[quarantine]]\ntest = "{LUCKY}"\nexpires = 2999-01-01\n'}
BILLING = """
    def total(price):
        return price + 1

    def refund(price):
        return price - 2

    def note(price):
        return price + 3
"""
# The lucky test reaches all three. It alone checks `refund`, and nothing checks `note`.
TESTS = """
    import os, billing

    def test_lucky():
        billing.total(1), billing.note(1)
        assert billing.refund(5) == 3
        {luck}

    def test_total():
        assert billing.total(1) == 2
"""
THREE_IN_TEN = "assert os.urandom(1)[0] >= 77"
TOTAL, REFUND, NOTE = (
    ("billing.py", "price + 1", "price - 1"),
    ("billing.py", "price - 2", "price + 2"),
    ("billing.py", "price + 3", "price - 3"),
)


def billing(folder, luck, extra):
    settings = '[tool.pytest.ini_options]\npythonpath = ["."]\n'
    files = {"pyproject.toml": settings, "billing.py": BILLING, "tests/test_billing.py": TESTS.format(luck=luck)}
    return Project(folder / "project").write(files | extra)


@contextmanager
def posix_pipe(folder):
    os.mkfifo(path := folder / "fates")
    with open(path, "r+b", buffering=0) as pipe:
        yield str(path), pipe.write


@contextmanager
def windows_pipe(folder):
    """A named pipe that gives each of its readers the next byte."""
    written = []

    def serve():
        for letter in itertools.count():
            with suppress(OSError), listener.accept() as reader:
                reader.send_bytes(bytes([written[letter]]))
                reader.poll(10)

    listener = Listener(family="AF_PIPE")
    threading.Thread(target=serve, daemon=True).start()
    yield listener.address, written.extend


@pytest.fixture
def fated(tmp_path):
    """A test's line that passes or fails by the next letter, whichever process runs it. Then `rest` repeats."""
    # A file that tests changed would be restored between trials.
    with (windows_pipe if WINDOWS else posix_pipe)(tmp_path) as (pipe, write):

        def line(first, rest):
            write((first + rest * 300).encode())
            return f"with open({pipe!r}, 'rb', 0) as fates: assert fates.read(1) == b'P'"

        yield line


def run(project, *flags, env=None):
    return project.mettle("run", "-j1", "--operator", "swap_arithmetic", *flags, env=env)


def journal(project):
    return read_journal(max((project.root / ".mettle" / "sessions").iterdir()))


def entry(project, edit):
    return journal(project).results[result_of(project, *edit)["mutation_result"]["mutation_identification"]]


def verdicts(project):
    return [verdict_of(project, *edit) for edit in (TOTAL, REFUND, NOTE)]


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    project = billing(tmp_path_factory.mktemp("known"), THREE_IN_TEN, QUARANTINE)
    return project, run(project, "--json", env={"PYTHONHASHSEED": "77"})


def test_a_known_flaky_test_gets_no_lucky_kill_and_keeps_its_real_one(known):
    project, result = known

    assert verdicts(project) == ["killed", "killed", "survived"]
    assert f"Flaky test: {LUCKY} is quarantined." in result.stderr


def test_the_journal_has_the_controls_of_its_kill(known):
    killed = entry(known[0], REFUND)

    control = killed.controls[-1]
    assert (killed.trial.failed, control.test, control.confirmed) == ((LUCKY,), LUCKY, True)
    assert control.failures_with == control.runs_with
    assert 2 ** -(control.runs_without - control.failures_without) < 1e-6


def test_a_flaky_test_goes_last(known):
    killed = entry(known[0], TOTAL)

    assert (killed.trial.failed, killed.controls) == (("tests/test_billing.py::test_total",), ())


def test_the_hash_seed_is_recorded(known):
    project, result = known

    assert result.json["hash_seed"] == journal(project).facts["hash_seed"] == 77


def test_a_flaky_test_that_nobody_knew_of_gets_no_lucky_kill(tmp_path, fated):
    # It passes the baseline, and then fails 3 times in 10.
    project = billing(tmp_path, fated("PP", "FPPFPPFPPP"), {})

    result = run(project)

    assert verdicts(project) == ["killed", "killed", "survived"]
    assert f"Flaky test: {LUCKY} both passed and failed" in result.stderr
    assert entry(project, REFUND).controls[-1].confirmed


def test_the_matrix_also_doubts_a_killer_on_which_no_verdict_rests(tmp_path, fated):
    later = f"import billing\ndef test_later():\n    assert billing.total(1) == 2\n    {fated('P' * 8, 'FPP')}"
    project = billing(tmp_path, "pass", {"tests/test_later.py": later})

    run(project, "billing:total", "--matrix")

    [control] = entry(project, TOTAL).controls
    assert (control.test, control.confirmed) == ("tests/test_later.py::test_later", True)


def test_a_test_that_fails_only_sometimes_in_the_baseline_does_not_stop_the_run(tmp_path, fated):
    project = billing(tmp_path, fated("FPF", "PFP"), {})

    result = run(project, "billing:total", "billing:note")

    assert [verdict_of(project, *edit) for edit in (TOTAL, NOTE)] == ["killed", "survived"]
    assert f"Flaky test: {LUCKY}" in result.stderr


def test_a_flaky_test_that_never_passes_is_left_out(tmp_path):
    project = billing(tmp_path, "assert False", QUARANTINE)

    result = run(project)

    assert verdicts(project) == ["killed", "unreached", "unreached"]
    assert LUCKY in result.stderr


def test_a_failure_that_cannot_be_confirmed_is_inconclusive_and_names_the_test(tmp_path, fated):
    project = billing(tmp_path, fated("P", "F"), QUARANTINE)

    result = run(project, "billing:total", "billing:note")

    assert [verdict_of(project, *edit) for edit in (TOTAL, NOTE)] == ["killed", "inconclusive"]
    assert f"Only the flaky test {LUCKY} fails, and it also failed in 30 of 30 runs" in result.stdout
    assert result.exit_code == 1


def test_a_flaky_test_that_crashes_now_and_then_catches_nothing_by_that(tmp_path, fated):
    project = billing(tmp_path, fated("PP", "FFP") + " or os._exit(9)", QUARANTINE)

    run(project, "billing:note")

    assert verdict_of(project, *NOTE) == "survived"
    assert entry(project, NOTE).controls
