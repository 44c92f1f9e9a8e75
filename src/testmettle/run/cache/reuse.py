"""Takes from the cache the results that still stand, and gives it a run's new ones."""

from collections.abc import Callable, Collection, Iterable, Iterator

from testmettle import protocol
from testmettle.model.baseline import Baseline
from testmettle.model.plan import Plan
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation
from testmettle.model.trials import Difference
from testmettle.run.cache.cache import Cache
from testmettle.run.cache.catchers import Catchers
from testmettle.run.cache.verdicts import Verdicts
from testmettle.run.inventory import Inventory
from testmettle.run.scheduling import estimate

# Learning who reads what takes about this many runs of the suite, so a few survivors are sooner tried again.
WATCHING_SLOWDOWN = 2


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
        self.owed: dict[Mutation, Plan] = {}  # For survivors: only the tests that they have not passed as they are.
        self._differences: dict[Mutation, Difference] = {}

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
                self._differences.update({mutation: recalled.difference} if recalled.difference else {})
                yield from (neutral, recalled.result) if recalled.result else ()

    def spare_non_readers(
        self, ask: Callable[[protocol.FindReaders], list[tuple[int, ...] | None]]
    ) -> Iterator[Result]:
        """Let survivors at import off the tests that cannot tell. Gives the results of those that then owe none."""
        baseline, differences = self._baseline, self._differences
        trials = sum(estimate(self.owed[mutation], baseline) for mutation in differences)
        if trials < WATCHING_SLOWDOWN * (baseline.startup.wall + baseline.seconds):
            return
        for mutation, readers in zip(differences, ask(protocol.FindReaders(list(differences.values()))), strict=True):
            owed, ordinary = self.owed[mutation], self._plan_of(mutation).after_import
            if readers is not None and ordinary:
                telling = {*ordinary.tests, *ordinary.opaque, *readers}
                self.owed[mutation] = owed.narrowed(telling.intersection((*owed.tests, *owed.opaque)))
                if not self.owed[mutation].is_reached:
                    yield from filter(None, (self._verdicts.neutral(mutation.subject), self._verdicts.renew(mutation)))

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
        has_news = self._verdicts.store()
        state.catchers = self._catchers.stored()
        if version and (fresh or version not in state.catchers_by_version):
            self._cache.keep_catchers(version, state.catchers)
        self._cache.save(has_news=has_news or before != (state.flaky, state.unvetted))

    def _catcher(self, result: Result) -> str | None:
        """Give a test's key; or the file that could not be collected; or `*` where no test is to blame."""
        if not (result.trial and result.verdict.is_caught):
            return None
        if result.trial.killer is not None:
            return self._baseline.tests[result.trial.killer].case.key
        return next(iter(result.trial.failed), "*")
