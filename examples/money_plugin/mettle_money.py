"""A plugin for code that handles money. It runs beside the project's tests, and imports nothing of mettle's."""

import ast
import decimal
import shutil
import tempfile
from collections.abc import Iterator

OTHER_ROUNDING = {"ROUND_HALF_UP": "ROUND_HALF_EVEN", "ROUND_HALF_EVEN": "ROUND_HALF_UP"}

ledgers: dict[int, str] = {}


def swap_rounding(node: ast.Attribute) -> Iterator[str]:
    """Survives when no test rounds an amount that ends in half a cent."""
    if node.attr in OTHER_ROUNDING:
        yield f"{ast.unparse(node.value)}.{OTHER_ROUNDING[node.attr]}"


def mettle_operators():
    return [swap_rounding]


def mettle_ignore_mutation(subject: str, operator: str) -> bool:
    """A test of a table of rates would only repeat it."""
    return subject.endswith("_RATES") and operator == "replace_string"


def mettle_worker_setup(worker: int, environment: dict[str, str]) -> None:
    """Workers run side by side, so each gets a ledger of its own."""
    environment["LEDGER_DIR"] = ledgers[worker] = tempfile.mkdtemp(prefix=f"ledger-{worker}-")


def mettle_worker_teardown(worker: int) -> None:
    shutil.rmtree(ledgers.pop(worker))


def mettle_trial_setup() -> None:
    """A mutant that lets a float into an amount then fails at once."""
    decimal.getcontext().traps[decimal.FloatOperation] = True
