"""`mettle show` and `mettle suggest` from start to end: watch the survivors' tests, prove, and remember."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.observations import Observation, Suggestion
from testmettle.model.subjects import Subject
from testmettle.model.trials import Verdict
from testmettle.model.wording import counted
from testmettle.mutation.source import SourceFile, decode
from testmettle.mutation.weighing import PLATFORM_CHECK
from testmettle.pool.pool import open_pool
from testmettle.pool.workers import Worker, on_each, share_out
from testmettle.results.files import results_path
from testmettle.results.findings import FUNCTION, PRIVATE_NAME
from testmettle.results.mutants import Mutant
from testmettle.results.observations import StoredObservations
from testmettle.results.standing import current_text
from testmettle.run.briefing import MEMORY_HEADROOM
from testmettle.run.project import Project
from testmettle.run.suggesting.proving import Proof
from testmettle.worker.observing.messages import Observe, Seen, Start, Survivor

SURVIVORS_FOR_A_WORKER = 15  # Fewer do not pay for its start.
UNREACHED = "No test runs this code."
INCONCLUSIVE = "Its verdict is inconclusive."
EDITED = "Its code has changed since the run."
MINOR = "It ranks last and is in private data, so it is tried only when it is named by its id."
PLATFORM = "It checks the system or the version of Python, so a test of it would fail on another."
UNPROVED = "No test that was written for it passed the proof."
EXCUSES = {
    "nothing": "No input that was seen or tried makes a difference.",
    "subject": "Its difference shows in no steady, public value.",
    "test": "Its difference shows in no value that is steady and safe to write down.",
    "failure": "A test fails with it already.",
    "unknown": "Its tests could not be watched.",
}


@dataclass(frozen=True)
class Suggested:
    suggestions: Sequence[Suggestion]
    diff: bytes
    excuses: Mapping[str, str]  # Why the other mutations have none, by their ids.
    observations: Mapping[str, Observation]


def can_watch(project: Project) -> bool:
    return not project.settings.test_command and project.settings.framework != "django"


def observe(project: Project, mutant: Mutant) -> Observation | None:
    """Watch a survivor's tests. Give None if its code is no longer there."""
    if not (survivor := _survivor(mutant, current_text(project.root, mutant.path))):
        return None
    with _workers(project, [survivor], survivor.tests or None) as (workers, _):
        [seen] = workers[0].ask(Observe([survivor], suggests=False))
    StoredObservations(project.root).add({mutant.id: seen.observation}, {mutant.id: seen.files})
    return seen.observation


def suggest(project: Project, mutants: Sequence[Mutant], named: set[str], tell: Callable[[str], None]) -> Suggested:
    """`named` are the ids that the user gave one by one."""
    text_of = cache(lambda path: current_text(project.root, path))
    excuses, survivors = {}, {}
    for mutant in mutants:
        if mutant.verdict is not Verdict.SURVIVED:
            excuses[mutant.id] = UNREACHED if mutant.is_alive else INCONCLUSIVE
        elif mutant.minor == PLATFORM_CHECK:
            excuses[mutant.id] = PLATFORM
        elif _is_private_detail(mutant) and mutant.id not in named:
            excuses[mutant.id] = MINOR
        elif survivor := _survivor(mutant, text_of(mutant.path)):
            survivors[mutant.id] = survivor
        else:
            excuses[mutant.id] = EDITED
    if not survivors:
        return Suggested([], b"", excuses, {})
    with _workers(project, list(survivors.values()), None) as (workers, read):
        tell(f"Watching the tests of {counted(len(survivors), 'survivor')}...")
        seen = _watch(workers, list(survivors.values()))
        tell("Proving the suggestions...")
        patch = Proof(workers, survivors, read).patch([one for its in seen.values() for one in its.candidates])
        diff = patch.diff()
    suggestions = [placed.suggestion for placed in patch.placed]
    catching = {name: suggestion for suggestion in suggestions for name in suggestion.catches}
    for name in seen.keys() - catching.keys():
        excuses[name] = UNPROVED if seen[name].candidates else EXCUSES[seen[name].observation.reached]
    observations = {
        name: replace(one.observation, suggestion=catching.get(name), excuse=excuses.get(name, ""))
        for name, one in seen.items()
    }
    StoredObservations(project.root).add(observations, {name: one.files for name, one in seen.items()})
    return Suggested(suggestions, diff, excuses, observations)


def _is_private_detail(mutant: Mutant) -> bool:
    """Such as a row of a private table: there may be hundreds, each needs an import, and few show outside."""
    return bool(mutant.minor and PRIVATE_NAME.search(mutant.expression) and not FUNCTION.match(mutant.subject.source))


def _watch(workers: Sequence[Worker], survivors: Sequence[Survivor]) -> dict[str, Seen]:
    by_subject = defaultdict(list)
    for survivor in survivors:
        by_subject[survivor.subject].append(survivor)
    groups = sorted(by_subject.values(), key=len, reverse=True)
    answers = share_out(workers, groups, lambda worker, group: worker.ask(Observe(group, suggests=True)))
    pairs = (zip(group, answer, strict=True) for group, answer in zip(groups, answers, strict=True))
    return {survivor.id: seen for pair in pairs for survivor, seen in pair}


def _survivor(mutant: Mutant, text: str) -> Survivor | None:
    """Find a mutation's subject in its file as it is now. Lines may have moved."""
    old, lines = mutant.subject, text.split("\n")
    own, first = old.source.split("\n"), old.first_line or 0
    starts = [
        place + 1 for place, line in enumerate(lines) if line == own[0] and lines[place : place + len(own)] == own
    ]
    if not (mutant.is_placed and starts):
        return None
    start = min(starts, key=lambda one: abs(one - first))
    module, _, name = mutant.expression.partition(":")
    subject = Subject(mutant.path, module, name, start, old.source, is_function=bool(FUNCTION.match(old.source)))
    needs_import = mutant.may_run_at_import or not subject.is_function
    return Survivor(mutant.id, subject, mutant.source, (mutant.line or 0) + start - first, mutant.tests, needs_import)


@contextmanager
def _workers(
    project: Project, survivors: Sequence[Survivor], tests: Sequence[str] | None
) -> Iterator[tuple[Sequence[Worker], Callable[[str], SourceFile]]]:
    """Start workers. Also give a reader of the files as they were copied."""
    settings = project.settings
    if not can_watch(project):
        raise UserError(
            f"Only tests that pytest runs can be watched, and these are run by {project.framework}.",
            'If pytest can run them, set `framework = "pytest"` and no `test-command`.',
        )
    if settings.framework == "unittest":  # Pytest runs those too.
        settings = msgspec.structs.replace(settings, framework="pytest", pytest_args=())
    subjects = len({survivor.subject for survivor in survivors})
    jobs = min(project.jobs, subjects, 1 + len(survivors) // SURVIVORS_FOR_A_WORKER)
    memory = (settings.memory_limit or 0) << 20 or MEMORY_HEADROOM
    with open_pool(project.root, project.python, jobs) as pool:
        copy: Path = pool.copy_project(settings, [results_path(project.root, settings)]).project
        pool.open(copy, project.modules, settings)
        on_each(pool.workers, lambda one: one.set_up(Start(tests, memory, settings.timeout, one is pool.workers[0])))
        yield pool.workers, cache(lambda path: decode(path, "", (copy / path).read_bytes()))
