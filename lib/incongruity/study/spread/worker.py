"""The other process. As a program, it does the jobs whose numbers it reads, and answers each with a line."""

import faulthandler
import os
import sys
import traceback
from functools import cache
from pathlib import Path

from incongruity.errors import TrainingError
from incongruity.study.spread.jobs import Address, Batch, Job
from incongruity.study.study import Study
from incongruity.training.inputs import cached_states, with_words
from incongruity.training.runs import Run


def perform(folder: str, number: int) -> None:
    batch = Batch(Path(folder))
    try:
        study, jobs = _open(batch)
        for address in jobs[number].runs:
            run = _find(study, address)
            if role := jobs[number].role:
                cached_states(run.recipe.encoders[role], with_words(run.recipe.words, run.corpus), run.device)
            else:
                run.ensure(study.store)
    except Exception as error:
        batch.error(number).write_text(f"{type(error).__name__}: {error}", encoding="utf-8")
        raise
    batch.done(number).touch()


@cache
def _open(batch: Batch) -> tuple[Study, list[Job]]:
    arguments, jobs = batch.read()
    return Study(**arguments), jobs


def _find(study: Study, address: Address) -> Run:
    run: Run | None = study.runs_of(study.parquet(address.dataset, address.model))[address.number]
    for _ in range(address.back):
        run = run and run.start
    if run is None or run.key != address.key:
        raise TrainingError(
            "This worker's data, code, libraries or kind of processor are not those of the command that "
            "started it. Start the command on a machine like the workers'."
        )
    return run


def main() -> None:
    faulthandler.enable()  # so that the log says where a crash happened
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # so that nothing that a library prints is taken for an answer
    for line in sys.stdin:
        try:
            perform(sys.argv[1], int(line))
        except Exception:
            traceback.print_exc()
            sys.exit(1)  # after an error on a GPU, only a new process is sure to work
        print(file=answers, flush=True)


if __name__ == "__main__":
    main()
