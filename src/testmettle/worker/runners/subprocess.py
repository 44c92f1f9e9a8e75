"""The subprocess runner: the user's own command, with the mutation saved on disk. It is the reference."""

from collections.abc import Sequence

from ... import protocol
from ...model.trials import TrialRequest
from .base import Insertion
from .new_process import NewProcessRunner, Started
from .observations import Observation


class SubprocessRunner(NewProcessRunner):
    route = "process"
    has_probes = False

    def start(self, request: TrialRequest, insertion: Insertion, order: Sequence[int], seen: Observation) -> Started:
        context = self.context
        context.sandbox.watch("guard", has_probes=False)
        context.sandbox.reset(context.sandbox.pristine)
        if insertion.mutant and request.is_mutated:
            context.save_mutant(insertion.mutant, has_probes=False)
        job = context.processes.job("trial", confinement=context.confinement(order, insertion))
        process = context.processes.spawn(job, is_plain=True)
        if not isinstance(context.observe(process, job, context.watch((), may_interrupt=False), seen), protocol.Paused):
            return Started(process)
        return Started(process, self.collect(process, self.collection_for(request, order), seen))
