"""What a session has gained on an earlier one."""

from testmettle.results.mutants import Mutant
from testmettle.results.review import Review


def newly_caught(review: Review, base: Review) -> list[Mutant]:
    """Find the mutations that the base missed, accepted or not, and that are caught now."""
    missed = {(mutant.expression, mutant.identity) for mutant in base.mutants if not mutant.is_caught}
    subjects = {expression for expression, _ in missed}  # An identity is dear, so only theirs are worked out.
    nearby = [mutant for mutant in review.mutants if mutant.expression in subjects]
    missed -= {(mutant.expression, mutant.identity) for mutant in nearby if not mutant.is_caught}
    return [mutant for mutant in nearby if (mutant.expression, mutant.identity) in missed]
