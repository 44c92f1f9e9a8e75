"""Surveys only the tests that a change touches, and says when that will not do."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from testmettle.engine.cache.changes import Change, Everything
from testmettle.engine.cache.imports import Imports
from testmettle.engine.cache.merging import Incomplete, merged, renumbered, suite_order, with_companions
from testmettle.engine.survey import Survey, Surveyed, digest, failures, file_of, notes, of_kind
from testmettle.engine.surveying import Surveyor
from testmettle.model.trials import NO_TESTS
from testmettle.worker.messages import Pass
from testmettle.worker.outlines import Outline


def survey_from(surveyed: Surveyed, outlines: Mapping[str, Outline]) -> Survey:
    survey = digest(surveyed.forward, surveyed.backward, surveyed.contended)
    places = {test.key: place for place, test in enumerate(survey.tests)}
    survey.wavering = {places[key] for key in surveyed.wavering if key in places}
    survey.sensitive.update(places[key] for key in surveyed.sensitive if key in places)
    for key, needs in (surveyed.needs or {}).items():
        if key in places:
            survey.needs[places[key]] = frozenset(places[other] for other in needs if other in places)
    # They are imported ahead of trials, and some packages start a program when their `__main__` is.
    survey.libraries = [name for name in survey.libraries if not name.endswith("__main__")]
    if surveyed.is_blind:
        survey.first_sites = dict.fromkeys(surveyed.probed, 0)
        survey.read_at_import.update(surveyed.probed)
    elif not any(record.outcome == "failed" for record in of_kind(surveyed.forward, "test")):
        survey.functions = {path: outlines[path].functions for path in surveyed.probed if path in outlines}
    probed = [outlines[path] for path in surveyed.probed if path in outlines]
    names = {*survey.writers, *(name for outline in probed for name in outline.bound)}
    survey.add_mentions(
        {
            path: {name: outline.mentions[name] for name in outline.mentions.keys() & names}
            for path in surveyed.probed
            if (outline := outlines.get(path))
        }
    )
    return survey


def resurvey(
    old: Surveyed,
    before: Survey,
    change: Change,
    probed: Sequence[str],
    old_outlines: Mapping[str, Outline],
    outlines: Mapping[str, Outline],
    imports: Imports,
    surveyor: Callable[[], Surveyor],
) -> Surveyed:
    """Raises `Incomplete`."""
    earlier = (table.get(test, ()) for table in (before.priors, before.needs) for test in change.touched)
    due = change.touched.union(*earlier)
    bound = before.wavering.union(before.fail_reversed, before.needs, *before.needs.values())
    # A test that is known to fail without certain others can be surveyed after them.
    needy = before.fail_reversed if old.needs is not None else set()
    if due & (before.wavering | before.fail_reversed | before.needs.keys()) - needy:
        raise Incomplete
    if not all(path in outlines for path in probed):
        raise Incomplete
    files = change.collect | {file_of(before.tests[test].file) for test in due}
    fresh: Sequence[Pass | None] = None, None
    if files:
        files = with_companions(set(map(file_of, files)), old.forward, outlines, imports)
        known = [
            test.key for place, test in enumerate(before.tests) if place not in due and file_of(test.file) in files
        ]
        loaded = imports.imported({*files, *notes(old.forward.records, "loose")})
        idle = {path: outlines[path].site_count for path in probed if path not in loaded}
        forward, backward = surveyor().some(sorted(files), known, idle)
        fresh = forward, _without(backward, {before.tests[test].key for test in needy})
        if any(not run or not run.finished or run.status not in (0, NO_TESTS) or failures(run) for run in fresh):
            raise Incomplete
    order = suite_order(old.forward, fresh[0], files)
    forward, backward = (
        merged(renumbered(run, probed, old_outlines, outlines), new, files, order)
        for run, new in zip((old.forward, old.backward), fresh, strict=True)
    )
    records = fresh[0].records if fresh[0] else []
    if not change.reload <= set(notes([one for one in records if one.kind == "outside"], "load")):
        raise Incomplete
    keys = [test.key for test in before.tests]
    is_rearranged = keys != [key for key, _ in order]
    is_shuffled = len(list(groupby(test.file for test in before.tests))) > len({test.file for test in before.tests})
    if is_rearranged and (bound or (is_shuffled and (before.order_bound or before.writers))):
        raise Incomplete
    # A test may now leave later ones another state than the one that they were surveyed in.
    written = set(notes(records, "writes"))
    has_new_writer = not set(keys).issuperset(one.key for one in records if any(notes([one], "writes")))
    drawing = before.users.get(("chance-after", ""), set()) & before.sensitive
    draws = any(True for one in records if one.kind == "test" for _ in notes([one], "chance-after"))
    if written - before.writers.keys() or has_new_writer or (drawing and (draws or drawing & due)):
        raise Incomplete
    sensitive = [keys[test] for test in before.order_bound]
    return replace(old, forward=forward, backward=backward, probed=list(probed), sensitive=sensitive)


def _without(run: Pass, keys: Collection[str]) -> Pass:
    """As if these tests, failing or not, had been left out."""
    records = [record for record in run.records if record.kind != "test" or record.key not in keys]
    return replace(run, records=records, status=0 if run.status == 1 and failures(run) else run.status)


def differing_tests(
    earlier: Pass | None,
    before: Survey,
    surveyed: Surveyed,
    survey: Survey,
    change: Change,
    outlines: Mapping[str, Outline],
) -> set[int]:
    """The tests, by their old places, that only the new survey shows to be affected.

    `earlier` is the old forward pass with today's site numbers, where all tests were surveyed again.
    """
    old_places = {test.key: place for place, test in enumerate(before.tests)}
    differing = set()
    if earlier:
        limit = max(
            (
                first + outlines[path].site_count
                for path, first in survey.first_sites.items()
                if path in before.first_sites
            ),
            default=0,
        )
        old_records = {record.key: record for record in of_kind(earlier, "test")}
        for record in of_kind(surveyed.forward, "test"):
            twin = old_records.get(record.key)
            if twin and (twin.outcome, twin.sites) != (record.outcome, [site for site in record.sites if site < limit]):
                differing.add(old_places[record.key])
    stale = change.touched | differing
    moved = {
        place
        for place, test in enumerate(survey.tests)
        if old_places.get(test.key, -1) in stale or test.key not in old_places
    }
    for site in survey.stateful:  # What one test leaves in a cache, another finds there.
        if not moved.isdisjoint(sharing := survey.reach.get(site, ())):
            keys = (survey.tests[test].key for test in survey.order_bound.intersection(sharing))
            differing.update(old_places[key] for key in keys if key in old_places)
    return differing


def require_same_imports(
    before: Survey, old_outlines: Mapping[str, Outline], survey: Survey, outlines: Mapping[str, Outline]
) -> None:
    """A function that now runs at import, or no longer does, may change what any test finds."""
    paths = before.first_sites.keys() & survey.first_sites.keys() & old_outlines.keys() & outlines.keys()
    running = [
        {
            (path, function.owner, function.name)
            for path in paths
            for function in its_outlines[path].functions
            if function.sites and its_survey.first_sites[path] + function.sites[0] in its_survey.at_import
        }
        for its_survey, its_outlines in ((before, old_outlines), (survey, outlines))
    ]
    if running[0] != running[1]:
        raise Everything
