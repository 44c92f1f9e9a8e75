"""Proves suggestions: saved in their files, they pass in new interpreters, and fail with their mutations."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from testmettle.model.observations import Candidate
from testmettle.mutation.source import SourceFile
from testmettle.pool.workers import Worker, share_out
from testmettle.run.suggesting.choosing import Block, choose, plain
from testmettle.run.suggesting.patch import Patch, Placed
from testmettle.worker.observing.messages import Challenge, Ending, RunEdited, Survivor

# The zone is 5 h 45 min from UTC, where few machines are.
CONDITIONS = {"PYTHONHASHSEED": "1001"}, {"PYTHONHASHSEED": "1002", "TZ": "XXX-5:45"}
# The order of a set of two strings is the same under every other seed, so a few seeds let it through.
MORE_SEEDS = range(1003, 1009)
CHOICES = 4  # So often, what fails is replaced by the next best. After that it is only left out.


class Proof:
    def __init__(
        self, workers: Sequence[Worker], survivors: Mapping[str, Survivor], read: Callable[[str], SourceFile]
    ) -> None:
        self._workers, self._survivors, self._read = workers, survivors, read
        self._kills: dict[tuple[tuple[Candidate, ...], str], bool] = {}
        self._own_tests: list[str] = []  # The cases of the functions that the last patch extends or adds.
        self._failing_anyway: dict[tuple[str, int], set[str]] = {}

    def patch(self, candidates: Sequence[Candidate]) -> Patch:
        """Give a patch that has passed every test of the proof just as it stands."""
        left, blocks, tries = list(candidates), choose(candidates), 1
        while (patch := Patch(blocks, self._read)).placed:
            failing = self._failing(patch, 0)
            missed = set() if failing else self._missed(patch)
            if not (failing or missed):
                failing = self._failing(patch, 1) or self._seed_bound(patch) or self._polluting(patch)
            if not (failing or missed):
                break
            if tries < CHOICES:
                left = [one for one in left if _is_still_worth_trying(one, failing, missed)]
                blocks, tries = choose(left), tries + 1
            else:
                blocks = [kept for block in blocks if block not in failing and (kept := _without(block, missed))]
        return patch

    def _failing(self, patch: Patch, condition: int) -> set[Block]:
        endings = self._workers[0].ask(RunEdited(list(patch.files), patch.files, CONDITIONS[condition]))
        functions = {one.function for one in patch.placed}
        self._own_tests = [one.test.id for one in endings if one.test.function in functions]
        passed = {ending.test.function for ending in endings if ending.outcome == "passed"}
        failed = [ending for ending in endings if ending.outcome == "failed"]
        blamed = {one for ending in failed for one in self._blamed(patch, ending, condition)}
        has_run = passed | {ending.test.function for ending in failed if blamed}
        return {one.block for one in patch.placed if one in blamed or one.function not in has_run}

    def _seed_bound(self, patch: Patch) -> set[Block]:
        """Run just the patch's own tests under further hash seeds."""
        requests = [
            RunEdited(list(patch.files), patch.files, {"PYTHONHASHSEED": str(seed)}, self._own_tests)
            for seed in MORE_SEEDS
        ]
        runs = share_out(self._workers, requests, lambda worker, request: worker.ask(request))
        failed = [ending for endings in runs for ending in endings if ending.outcome == "failed"]
        return {one.block for one in patch.placed for ending in failed if _is_in(ending, one)}

    def _polluting(self, patch: Patch) -> set[Block]:
        """Run the whole suite, and find the first block after which another test fails."""

        def failures(count: int) -> set[str]:
            part = Patch([one.block for one in patch.placed[:count]], self._read)
            endings = self._workers[0].ask(RunEdited(None, part.files, CONDITIONS[0]))
            return {ending.test.id for ending in endings if ending.outcome == "failed"}

        if not (failed := failures(len(patch.placed))) or not (victims := failed - failures(0)):
            return set()
        place = bisect_left(range(1, len(patch.placed)), True, key=lambda count: bool(victims & failures(count)))
        return {patch.placed[place].block}

    def _blamed(self, patch: Patch, ending: Ending, condition: int) -> list[Placed]:
        """Find what made a test fail: the line that raised, or else all that may have changed its state."""
        if at_fault := [one for one in patch.placed if _is_in(ending, one)]:
            return at_fault
        if own := [one for one in patch.placed if one.function == ending.test.function]:
            return [one for one in own if one.block.first.repeats] or own
        if (key := (ending.test.file, condition)) not in self._failing_anyway:
            endings = self._workers[0].ask(RunEdited([ending.test.file], {}, CONDITIONS[condition]))
            self._failing_anyway[key] = {one.test.id for one in endings if one.outcome == "failed"}
        if ending.test.id in self._failing_anyway[key]:
            return []
        return [one for one in patch.placed if one.suggestion.path == ending.test.file] or patch.placed

    def _missed(self, patch: Patch) -> set[tuple[Candidate, str]]:
        """Find the checks that do not fail with a mutation that they were chosen for."""
        claims = [(one, name) for one in patch.placed for name in one.block.catches]

        def challenge(worker: Worker, claim: tuple[Placed, str]) -> None:
            placed, name = claim
            endings = worker.ask(Challenge(patch.files, self._survivors[name], placed.function))
            # An earlier suggestion in the same test may catch it first.
            near = [one for one in patch.placed if one.function == placed.function]
            failed = [ending for ending in endings if ending.outcome == "failed"]
            self._kills[placed.block.checks, name] = any(_is_in(ending, one) for ending in failed for one in near)

        share_out(self._workers, [one for one in claims if (one[0].block.checks, one[1]) not in self._kills], challenge)
        missed = ((one, name) for one, name in claims if not self._kills[one.block.checks, name])
        return {(check, name) for one, name in missed for check in one.block.checks}


def _is_in(ending: Ending, placed: Placed) -> bool:
    return any(path == placed.suggestion.path and line in placed.lines for path, line in ending.lines)


def _is_still_worth_trying(candidate: Candidate, failing: set[Block], missed: set[tuple[Candidate, str]]) -> bool:
    """What shares its opening or its test with a failure is likely to fail as well."""
    is_like_failure = any(_likeness(candidate) == _likeness(block.first) for block in failing)
    return not is_like_failure and (plain(candidate), candidate.catches) not in missed


def _likeness(one: Candidate) -> tuple[object, ...]:
    return one.kind, one.path, one.test, one.repeats, one.opening if one.kind == "test" else ""


def _without(block: Block, missed: set[tuple[Candidate, str]]) -> Block | None:
    catches = tuple(name for name in block.catches if (block.first, name) not in missed)
    return replace(block, catches=catches) if catches else None
