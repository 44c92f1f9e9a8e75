"""Takes from the cache the results that still stand, and gives it a run's new ones."""

from collections.abc import Collection, Iterator, Mapping

from testmettle.actions.preparing import Copied
from testmettle.engine.cache.catchers import Catchers
from testmettle.engine.cache.verdicts import Verdicts
from testmettle.engine.judging import Judge
from testmettle.engine.plan import Planner
from testmettle.engine.survey import Survey
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation
from testmettle.model.trials import TestId


class Reuse:
    def __init__(self, copies: Copied, survey: Survey, planner: Planner) -> None:
        self._memory, self._inventory, self._survey = copies.memory, copies.inventory, survey
        self._state, self._known_suspects = copies.memory.state, copies.suspects
        self._verdicts = Verdicts(
            self._state, survey, planner, self._inventory.places, self._memory.conditions.without_secrets
        )
        self._catchers = Catchers(self._state.catchers, self._inventory)
        self._places = {test.key: place for place, test in enumerate(survey.tests)}
        found = self._state.suspects.items()
        self.found_suspects = {survey.tests[self._places[key]].id: why for key, why in found if key in self._places}
        self.unvetted = {self._places[key] for key in self._state.unvetted if key in self._places}
        self.owed: dict[Mutation, Collection[int]] = {}  # A survivor's only tests that it has not passed as they are.
        self._recalled: dict[str, Result] = {}

    def suspects(self, test: TestId) -> str | None:
        return self._known_suspects(test) or self.found_suspects.get(test)

    def recall(self) -> Iterator[Result]:
        """A subject's results stand only with its passing neutral, which comes first."""
        tests = self._survey.tests
        for mutation in self._inventory.mutations:
            if neutral := self._verdicts.neutral(mutation.subject):
                recalled = self._verdicts.recall(mutation, lambda test: bool(self.suspects(tests[test].id)))
                self.owed.update({mutation: recalled.owed} if recalled.owed else {})
                for result in (neutral, recalled.result) if recalled.result else ():
                    if self._recalled.setdefault(result.identification, result) is result:
                        yield result

    def killer_of(self, mutation: Mutation) -> int | None:
        """In an earlier run, perhaps before its subject was edited."""
        return self._places.get(self._catchers.of(mutation) or "")

    def keep(self, results: Mapping[str, Result], judge: Judge, is_vetted: bool, version: str) -> None:
        """`version` stands for the code, if these are the results of all its mutations, and else is empty."""
        state, tests, doubted = self._state, self._survey.tests, judge.bench.shaky | judge.bench.suspects.keys()
        subjects = {subject.identification: subject for subject in judge.mutations}
        mutations = {mutation.identification: mutation for mutation in self._inventory.mutations}
        fresh = [result for name, result in results.items() if self._recalled.get(name) is not result]
        unvetted = set() if is_vetted else set(self.unvetted)
        for result in sorted(fresh, key=lambda result: result.kind == "evil"):
            mutation, killer = mutations.get(result.identification), result.trial.killer if result.trial else None
            if not is_vetted and killer in doubted and not result.controls:
                continue
            self._verdicts.keep(
                subjects[result.subject], mutation, result, judge.strays.get(mutation) if mutation else None
            )
            if mutation:
                self._catchers.set(mutation, _catcher(result, self._survey))
                unvetted.update([] if is_vetted or killer is None else [killer])
        before = state.unvetted, state.suspects
        state.unvetted = sorted(tests[test].key for test in unvetted)
        found = {tests[one].key: why for one, why in judge.bench.suspects.items() if not self.suspects(tests[one].id)}
        state.suspects = state.suspects | found
        self._verdicts.store()
        state.catchers = self._catchers.stored()
        if version and (fresh or version not in state.catchers_by_version):
            self._memory.keep_catchers(version, state.catchers)
        self._memory.save(has_news=bool(fresh) or before != (state.unvetted, state.suspects))


def _catcher(result: Result, survey: Survey) -> str | None:
    """A test's key; or the file that could not be collected; or `*` where no test is to blame."""
    if not (result.trial and result.verdict.is_caught):
        return None
    if result.trial.killer is not None:
        return survey.tests[result.trial.killer].key
    return next(iter(result.trial.failed), "*")
