"""A few real steps of each model of the `paper` profile: a check of a machine before a long run.

    python benchmarks/paper_steps.py DATA [--steps 8] [--models gccn,hcig] [--set text.name=...]

Each model fits one batch, so this is no measure of accuracy. It prints the loss before and after, each tuned
encoder's gradient norm, the median step's time, which includes reading the pictures, and a GPU's peak memory.
"""

import gc
import statistics
from functools import partial
from pathlib import Path

import torch
from side_by_side import options, timed

from incongruity import Study
from incongruity.study.rehearsal import rehearsal

MODELS = "text_bert,image_resnet,late_fusion,gccn,hcig,dgp,multitask,mvp1,mvp2"


def fit_one_batch(study: Study, model: str, steps: int) -> str:
    corpus = study.corpora[study.ablated]
    run = study.run(study.recipes[model], corpus, corpus.main_task, study.splits(corpus)[0])
    torch.manual_seed(0)
    with rehearsal(run) as (trainer, rows):
        if on_gpu := study.device.type == "cuda":
            gc.collect()  # the model before
            torch.cuda.reset_peak_memory_stats()
        seconds, losses = zip(*(timed(partial(trainer.step, rows)) for _ in range(steps)), strict=True)
        graph = trainer.predict(rows).diagnostics
    facts = [f"batch {len(rows)}", f"loss {losses[0]:.3f} to {losses[-1]:.3f}"]
    for name, tower in trainer.network.towers.items():
        if gradients := [weight.grad for weight in tower.parameters() if weight.grad is not None]:
            facts.append(f"{name} gradient {torch.nn.utils.get_total_norm(gradients):.2g}")
    facts += [
        f"{name} {graph[name].mean():.1%}" for name in ("edge_density", "cross_edge_share") if name in graph
    ]
    facts.append(f"{statistics.median(seconds):.3f} s a step")
    if on_gpu:
        facts.append(f"{torch.cuda.max_memory_allocated() / 2**30:.1f} GB")
    return f"{model}: {', '.join(facts)}"


if __name__ == "__main__":
    parser = options(__doc__, steps=8, models=MODELS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    study = Study("paper", arguments.data, settings=arguments.set)
    for model in arguments.models.split(","):
        print(fit_one_batch(study, model, arguments.steps), flush=True)
