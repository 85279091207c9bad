"""One graph from start to end: compare it, shrink it if it fails, and store what is left."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from unspool.files import write_atomically
from unspool.inspection.fuzzing.cases import Case
from unspool.inspection.fuzzing.comparing import Declined, Failure
from unspool.inspection.fuzzing.shrinking import printed, shrink
from unspool.inspection.fuzzing.worker import Worker

Trial: TypeAlias = Callable[[Case], Failure | Declined | None]
"""It goes to the worker, so it must be one that can be pickled."""


class Finding(NamedTuple):
    seed: int
    way: str
    """What the graph was run on."""
    failure: Failure
    case: Case | None

    def __str__(self) -> str:
        model = printed(self.case) if self.case else ""
        return f"seed {self.seed}, {self.way}: {self.failure.kind}\n{self.failure.detail}\n{model}\n"

    def store(self, folder: Path) -> list[tuple[Path, Path]]:
        """Write the message, the model and the inputs. The result has the last two files of each run."""
        with write_atomically(folder / f"{self.seed}.txt") as file:
            file.write(str(self).encode(errors="backslashreplace"))
        if self.case is None:
            return []
        model = folder / f"{self.seed}.onnx"
        with write_atomically(model) as file:
            file.write(self.case.model().SerializeToString())
        runs = []
        for run, feed in enumerate(self.case.feeds()):
            inputs = folder / f"{self.seed}.{run}.npz"
            with write_atomically(inputs) as file:
                np.savez(file, **feed)  # type: ignore[arg-type]
            runs.append((model, inputs))
        return runs


def shrunk(worker: Worker, trial: Trial, finding: Finding) -> Finding:
    """With the smallest graph that fails in the same way."""
    assert finding.case is not None
    latest = finding.failure

    def fails(case: Case) -> bool:
        nonlocal latest
        outcome = worker.call(trial, case)
        if not isinstance(outcome, Failure) or outcome.kind != finding.failure.kind:
            return False
        latest = outcome
        return True

    case = shrink(finding.case, fails)
    return finding._replace(case=case, failure=latest)
