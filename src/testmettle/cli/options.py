"""Arguments that several mutation commands share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import click

from testmettle.cli.completion import complete_operator, complete_target

targets_argument = click.argument(
    "targets", nargs=-1, metavar="[SUBJECT|PATH|MUTATION ...]", shell_complete=complete_target
)
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1, 512), metavar="N", help="Workers. Default: the usable cores."
)
python_option = click.option(
    "--python",
    type=click.Path(readable=False),
    metavar="PATH",
    help="The interpreter, or environment, that runs the tests.",
)
operator_option = click.option(
    "--operator",
    "operators",
    multiple=True,
    metavar="NAME",
    shell_complete=complete_operator,
    help="Use this operator, `default` or `all`; `-NAME` takes one out. Repeatable.",
)
functions_only_option = click.option("--functions-only", is_flag=True, help="Mutate only function bodies.")
skip_failing_option = click.option("--skip-failing", is_flag=True, help="Leave out tests that fail unmutated.")


class WithPytestArgs(click.Command):
    """Passes what follows `--` as `pytest_args`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["pytest_args"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARG ...]"]


@contextmanager
def interruptible() -> Iterator[None]:
    """Make SIGTERM and a closed terminal act as Ctrl-C. Ignore later signals, so that saving is not cut short."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under `nohup` the user has chosen to carry on.
    numbers = [one for one in numbers if one.name != "SIGHUP" or signal.getsignal(one) != signal.SIG_IGN]

    def interrupt(number: int, frame: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = [signal.signal(number, interrupt) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
