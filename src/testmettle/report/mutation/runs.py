"""What `mettle run` says before and while it tries mutations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from testmettle.model.trials import ROUTES, Verdict
from testmettle.model.wording import counted, duration, shell_line, some
from testmettle.project.skips import NEVER_WANTED
from testmettle.project.sources import Skipped
from testmettle.run.listener import Outlook

# Seconds. Few would sit and watch a longer run.
LONG_RUN = 300


def skipped_files(skipped: Sequence[Skipped]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for file in skipped:
        by_reason[file.reason].append(file.path)
    for reason, paths in by_reason.items():
        yield f"Skipped {counted(len(paths), reason)}: {some(paths)}."
    if any(reason not in NEVER_WANTED for reason in by_reason):
        yield "To include a skipped file, name it as an argument, or in `source` under [tool.mettle]."


def outlook_lines(outlook: Outlook) -> Iterator[str]:
    if outlook.left_out:
        yield f"Left out as failing before any mutation: {some(outlook.left_out, 10)}."
    if outlook.serial_tests:
        yield f"Using one worker, since these only pass without PYTEST_XDIST_WORKER: {some(outlook.serial_tests)}."
    size = f"{counted(outlook.mutations, 'mutation')} of {counted(outlook.subjects, 'subject')}"
    size = f"Shard {outlook.shard}: {size}" if outlook.shard else size
    if outlook.cached == outlook.mutations:
        yield f"{size}. All their verdicts are from the cache: nothing that they rest on has changed."
        return
    yield (
        f"{size}, judged by {counted(outlook.tests, 'test')} on {counted(outlook.jobs, 'worker')}. "
        f"Estimated time: {duration(outlook.work / max(outlook.jobs, 1))}."
    )
    unreached = outlook.routes.get("unreached", 0)
    yield f"Routes: {route_counts(outlook.routes)}." + (f" No test reaches {unreached:,}." if unreached else "")
    if outlook.lightest and outlook.work / max(outlook.jobs, 1) > LONG_RUN:
        # A package's name by itself would select all its modules.
        command = shell_line("mettle", "run", f"{outlook.lightest}:*")
        yield f"That is long. To start with one module: `{command}`."
    if outlook.cached:
        yield f"From the cache: {counted(outlook.cached, 'verdict')}."
    if outlook.reused > outlook.cached:
        yield f"Carrying on from an unfinished run: {counted(outlook.reused - outlook.cached, 'result')} reused."


def route_counts(routes: Mapping[str, int]) -> str:
    return (
        ", ".join(f"{routes[route]:,} {route}" for route in dict.fromkeys(ROUTES.values()) if routes.get(route))
        or "none"
    )


class Pace:
    """How far the trials are, and how long the rest should take."""

    def __init__(self, outlook: Outlook) -> None:
        self._outlook = outlook
        self.done = outlook.reused
        self._work_done = 0.0
        self._verdicts: Counter[str] = Counter()

    def add(self, verdict: Verdict, estimate: float) -> None:
        self.done += 1
        self._work_done += estimate
        self._verdicts[
            "caught" if verdict.is_caught else "inconclusive" if verdict is Verdict.INCONCLUSIVE else "alive"
        ] += 1

    def line(self, elapsed: float) -> str:
        outlook = self._outlook
        # The estimate leads until enough work has been timed to correct it.
        trust = outlook.work / 20 + 1e-9
        speed = (elapsed + trust / max(outlook.jobs, 1)) / (self._work_done + trust)
        left = max(0.0, outlook.work - self._work_done) * speed
        verdicts = ", ".join(f"{count:,} {name}" for name, count in sorted(self._verdicts.items()))
        rate = (self.done - outlook.reused) / max(elapsed, 1e-3)
        return f"{self.done:,}/{outlook.mutations:,}  {verdicts}  {rate:.1f}/s  {duration(left)} left"
