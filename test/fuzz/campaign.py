"""One seed from start to end: generate, compare, and shrink what fails."""

from typing import NamedTuple

from fuzz.cases import Case
from fuzz.comparisons import Failure, compare, ways_for
from fuzz.generator import generate
from fuzz.shrinking import printed, shrink


class Finding(NamedTuple):
    seed: int
    way: str
    failure: Failure
    case: Case | None

    def __str__(self):
        model = printed(self.case) if self.case else ""
        return f"seed {self.seed}, {self.way}: {self.failure.kind}\n{self.failure.detail}\n{model}\n"


def _shrunk(worker, finding):
    failures = [finding.failure]

    def fails(case):
        failure = worker.call(compare, case, finding.way)
        if failure is None or failure.kind != finding.failure.kind:
            return False
        failures.append(failure)
        return True

    case = finding.case if finding.failure.kind == "hang" else shrink(finding.case, fails)
    return finding._replace(case=case, failure=failures[-1])


def examine(worker, seed, ways=None):
    """The first finding for the graph of this seed, or None."""
    case = worker.call(generate, seed)
    if isinstance(case, Failure):
        return Finding(seed, "generator", case, None)
    for way in ways or ways_for(seed):
        if failure := worker.call(compare, case, way):
            return _shrunk(worker, Finding(seed, way, failure, case))
    return None
