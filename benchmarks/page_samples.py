"""Simulated data for the pages: a CI history with names, messages and durations, and a session of any size."""

import ast
import platform
import random
import re
import sysconfig
import time
from pathlib import Path

from flake_simulator import as_bundle

from testmettle.model.results import Result
from testmettle.model.subjects import Edit, Mutation, Subject
from testmettle.model.trials import Trial, judge
from testmettle.project.settings import Criteria
from testmettle.results.ids import new_session_id
from testmettle.results.journal import Journal
from testmettle.results.session_file.exporter import export_session

AREAS = ("cart", "checkout", "search", "login", "invoice", "upload", "stock", "coupon", "refund", "export", "webhook")
CASES = (
    *("is_empty_at_first", "survives_a_restart", "rejects_bad_input", "keeps_its_order", "retries_once", "times_out"),
    *("handles_unicode", "is_idempotent", "rounds_half_up", "pages_results", "sends_one_mail", "expires_at_midnight"),
)
MESSAGES = (
    "TimeoutError: no answer from port {0} after 30.0 s",
    "AssertionError: assert {0} == {1}\n +  where {0} = len(rows)",
    "ConnectionResetError: [Errno 104] Connection reset by peer",
    "OperationalError: deadlock detected\nProcess {0} waits for a lock that process {1} holds.",
    "KeyError: 'order_{0}'",
    "FileNotFoundError: [Errno 2] No such file or directory: 'exports/{0}.csv'",
)
OUTAGE_MESSAGE = "ConnectionRefusedError: the database did not start"
EDITS = {
    "swap_comparison": (r" (==|!=|<=|>=|<|>|is not|is|not in) ", " != "),
    "swap_logic": (r" and | or ", " and not "),
    "shift_number": (r"\b\d+\b", "41"),
    "change_string": (r"'[^'\n]*'", "'XX'"),
    "argument_to_none": (r"(?<=\()[\w.]+(?=[,)])", "None"),
    "assign_none": (r"(?<= = )[^\n#(\[{]+$", "None"),
    "return_none": (r"(?<=return )[^\n#]+$", "None"),
}


def dressed_bundle(tests, runs, seed=0):
    """The simulator's history as a bundle that ends now, with what a real CI adds."""
    chance = random.Random(seed)
    bundle = as_bundle(tests, runs)
    shift, commits = time.time() - runs[-1].time.timestamp(), {}
    bundle["generated_at"] = _utc(time.time())
    for entry, run in zip(bundle["runs"], runs, strict=True):
        pipeline, revision = commits.setdefault(run.revision, (4100 + len(commits), f"{chance.getrandbits(160):040x}"))
        entry |= {"source_revision": revision, "started_at": _utc(run.time.timestamp() + shift), "gfx_api": None}
        entry |= {"pipeline_id": pipeline, "pipeline_url": f"https://ci.example.com/pipelines/{pipeline}"}
        entry["status"] = "interrupted" if chance.random() < 0.02 else "complete"
    outages = {run.run_id for run in runs if sum(not tries[-1] for tries in run.attempts.values()) > 0.6 * len(tests)}
    for number, entry in enumerate(bundle["tests"]):
        area, case = AREAS[number % len(AREAS)], CASES[number % len(CASES)]
        repeat = number // (len(AREAS) * len(CASES))
        suite, module, name = ("unit", "browser")[number % 3 == 0], f"tests.test_{area}", f"test_{area}_{case}"
        name += f"[{repeat}]" * bool(repeat)
        entry |= {"test_id": f"{suite}::{module}::{name}", "suite": suite, "module": module, "name": name}
        _dress_results(entry, outages, chance)
    return bundle


def _dress_results(entry, outages, chance):
    usual, kinds, messages = chance.lognormvariate(5, 1.5), chance.sample(MESSAGES, 2), [OUTAGE_MESSAGE]
    messages += [kinds[n == 0].format(chance.randrange(9000), chance.randrange(9000)) for n in range(6)]
    entry["mettle"] = {"messages": messages}
    for cell in entry["results_by_context"]:
        system = cell.pop("gfx_api")
        cell["custom_profile_hash"], cell["mettle"]["labels"] = system, {"os": system}
        cell["mettle"]["passing_milliseconds"] = [
            int(usual * (0.7 + chance.random() / 2)) for _ in cell["passing_run_ids"]
        ]
        for run_id, attempts in cell["mettle"]["attempts"].items():
            for attempt in attempts:
                if attempt["outcome"] == "failed":
                    attempt["message"] = 0 if run_id in outages else chance.randrange(1, len(messages))


def _utc(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def write_project(root, mutations, seed=0):
    """Python's standard library as the source, with a session and a journal whose edits and verdicts are made up."""
    chance, planned = random.Random(seed), {}
    tests = [f"tests/test_{AREAS[n % len(AREAS)]}.py::test_{CASES[n % len(CASES)]}[{n}]" for n in range(mutations // 5)]
    left = mutations
    for subject in _subjects(root):
        if edits := list(_edits(subject))[: min(left, 30)]:
            planned[subject], left = edits, left - len(edits)
        if not left:
            break
    assert not left, "the standard library is too small"
    journal = Journal(root, new_session_id(), "", tests)
    for subject, edits in planned.items():
        care = random.Random(subject.path).uniform(0.5, 1)
        reach = sorted(chance.sample(range(len(tests)), min(len(tests), int(chance.lognormvariate(2.5, 1.2)) + 1)))
        journal.add_subject(subject, len(edits), reach)
        for edit in edits:
            trial = Trial("warm", status=0, finished=True, started=len(reach))
            if chance.random() < care:
                killer, words = tests[chance.choice(reach)], chance.choice(MESSAGES)
                output = f"FAILED {killer}\n{words.format(chance.randrange(9000), chance.randrange(9000))}\n"
                trial = Trial("warm", status=1, finished=True, started=1, failed=(killer,), output=output)
            elif chance.random() < 0.2:
                trial = None
            journal.record(Result("evil", subject.identification, edit.code, judge(trial), trial), edit, reach)
        passing = Trial("warm", status=0, finished=True)
        journal.record(Result("neutral", subject.identification, "0", judge(passing), passing), None)
    folder = root / ".mutant" / "results"
    folder.mkdir(parents=True, exist_ok=True)
    export_session(folder, journal.entries, Criteria(), platform.python_version(), mutations / 40)
    journal.end("complete")


def _subjects(root):
    library = Path(sysconfig.get_path("stdlib"))
    paths = (path.relative_to(library) for pattern in ("*.py", "*/*.py") for path in library.glob(pattern))
    for path in sorted(paths):
        if path.parts[0] in ("test", "site-packages", "encodings"):
            continue
        text = (library / path).read_text("utf-8")
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, "utf-8")
        lines, module = text.split("\n"), path.with_suffix("").as_posix().replace("/", ".")
        for top in ast.parse(text).body:
            for node in top.body if isinstance(top, ast.ClassDef) else [top]:
                if isinstance(node, ast.FunctionDef):
                    source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                    name = node.name if node is top else f"{top.name}.{node.name}"
                    yield Subject(path.as_posix(), module, name, node.lineno, source, is_function=True)


def _edits(subject):
    source = subject.source
    for operator, (pattern, replacement) in EDITS.items():
        for found in re.finditer(pattern, source, re.M):
            if found[0] != replacement:
                line = subject.first_line + source.count("\n", 0, found.start())
                edit = Edit(found.start(), len(found[0]), replacement)
                yield Mutation(subject, operator, edit, f"{operator}{found.start()}", (line, 0), (line, 0), line)
