"""Takes from the cache the results that still stand, and gives it a run's new ones."""

from collections.abc import Callable, Collection, Iterable, Iterator

from testmettle import protocol
from testmettle.model.baseline import Baseline
from testmettle.model.plan import Plan
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation
from testmettle.run.cache.cache import Cache
from testmettle.run.cache.catchers import Catchers
from testmettle.run.cache.verdicts import Verdicts
from testmettle.run.inventory import Inventory


class Reuse:
    def __init__(
        self, cache: Cache, baseline: Baseline, inventory: Inventory, plan_of: Callable[[Mutation], Plan]
    ) -> None:
        self._cache, self._state = cache, cache.state
        self._baseline, self._inventory, self._plan_of = baseline, inventory, plan_of
        self._verdicts = Verdicts(self._state, baseline, inventory.places)
        self._catchers = Catchers(self._state.catchers, inventory)
        self.flaky = self._places(self._state.flaky)
        self.unvetted = self._places(self._state.unvetted)
        self.owed: dict[Mutation, Collection[int]] = {}  # A survivor's only tests that it has not passed as they are.

    def _places(self, keys: Iterable[str]) -> set[int]:
        return {self._baseline.places[key] for key in keys if key in self._baseline.places}

    def _keys(self, places: Iterable[int]) -> list[str]:
        return sorted(self._baseline.tests[place].case.key for place in places)

    def recall(self, flaky: Collection[int]) -> Iterator[Result]:
        """Give the results that stand, each after its subject's passing neutral."""
        for mutation in self._inventory.mutations:
            if neutral := self._verdicts.neutral(mutation.subject):
                recalled = self._verdicts.recall(mutation, self._plan_of(mutation), flaky)
                self.owed.update({mutation: recalled.owed} if recalled.owed else {})
                yield from (neutral, recalled.result) if recalled.result else ()

    def killer_of(self, mutation: Mutation) -> int | None:
        """Give the test that caught it in an earlier run, perhaps before its subject was edited."""
        return self._baseline.places.get(self._catchers.of(mutation) or "") if self._state.catchers else None

    def keep(
        self, fresh: Iterable[protocol.Decided], flaky: Collection[int], unvetted: Collection[int], version: str
    ) -> None:
        """Save a run's results. `version` stands for the code if the run had all its mutations, and else is empty."""
        state, before = self._state, (self._state.flaky, self._state.unvetted)
        subjects = {subject.identification: subject for subject in self._inventory.siblings}
        mutations = {mutation.identification: mutation for mutation in self._inventory.mutations}
        fresh = sorted(fresh, key=lambda decided: decided.result.kind == "evil")
        for decided in fresh:
            mutation = mutations.get(decided.result.identification)
            self._verdicts.keep(
                subjects[decided.result.subject], mutation, decided, self._plan_of(mutation) if mutation else None
            )
            if mutation:
                self._catchers.set(mutation, self._catcher(decided.result))
        state.flaky, state.unvetted = self._keys(flaky), self._keys(unvetted)
        self._verdicts.store()
        state.catchers = self._catchers.stored()
        if version and (fresh or version not in state.catchers_by_version):
            self._cache.keep_catchers(version, state.catchers)
        self._cache.save(has_news=bool(fresh) or before != (state.flaky, state.unvetted))

    def _catcher(self, result: Result) -> str | None:
        """Give a test's key; or the file that could not be collected; or `*` where no test is to blame."""
        if not (result.trial and result.verdict.is_caught):
            return None
        if result.trial.killer is not None:
            return self._baseline.tests[result.trial.killer].case.key
        return next(iter(result.trial.failed), "*")
