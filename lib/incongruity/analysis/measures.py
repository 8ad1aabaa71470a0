"""What a claim can be measured by. Each measure gives a share, from a study's saved predictions."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from incongruity.analysis.bootstrap import Estimate, bootstrap
from incongruity.analysis.mechanisms import gates, side_by_side
from incongruity.analysis.probed import read_probed
from incongruity.analysis.scores import Comparison
from incongruity.analysis.tasks import mean_over_tasks


@dataclass(frozen=True)
class Evidence:
    """Some models on one task. `tasks` are all of that dataset's, and `folder` is the study's."""

    comparison: Comparison
    tasks: list[Comparison]
    models: tuple[str, ...]
    folder: Path

    @property
    def shared(self) -> Comparison:
        return self.comparison.only(self.models)


class Measure:
    """`of` gives an estimate and its column, or None where the study lacks what it needs."""

    name: str
    probe = ""  # the kind of probe that it reads, if any

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        raise NotImplementedError

    def obstacle(self, evidence: Evidence) -> str:
        """Why its figure would be no test here."""
        return ""


@dataclass(frozen=True)
class Score(Measure):
    """One model's metric, or the first of two models minus the second."""

    metric: str
    name: str

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        shared, models = evidence.shared, evidence.models
        return shared.difference(*models) if len(models) > 1 else shared.scores(*models), self.metric


class MeanOverTasks(Measure):
    name = "mean macro-F1 over the tasks"

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        tasks = [each for each in evidence.tasks if set(evidence.models) <= set(each.rows)]
        model, reference = (mean_over_tasks(tasks, name) for name in evidence.models)
        return model - reference, "macro_f1"


class SecondHead(Measure):
    name = "macro-F1 of the second head"

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        for each in evidence.tasks:
            if each is not evidence.comparison and set(evidence.models) <= set(each.rows):
                return each.difference(*evidence.models), "macro_f1"
        return None


class TokenWeight(Measure):
    name = "the token level's weight, less the next heaviest's"

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        rows = evidence.comparison.rows[evidence.models[0]]
        rival = rows[["weight_phrase", "weight_global"]].mean().idxmax()
        return _share(rows.assign(lead=rows["weight_token"] - rows[rival]), "lead")


class GateEntropy(Measure):
    name = "the gate's entropy, as a share of the most"

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        model, reference = (evidence.shared.means(name, ["gate_entropy"]) for name in evidence.models)
        nats = model - reference
        return Estimate(nats.runs / np.log(3), nats.resamples / np.log(3)), "gate_entropy"

    def obstacle(self, evidence: Evidence) -> str:
        collapses = gates(evidence.comparison, evidence.models[1])["collapsed"].any()
        return "" if collapses else "the gate does not collapse without them, so there is nothing to cure"


class Agreement(Measure):
    name = "decisions that agree"

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        return _share(side_by_side(evidence.comparison, *evidence.models), "agree")


class Flips(Measure):
    name, probe = "decisions that flip", "identity"

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        for probed in read_probed(evidence.folder / "probes" / self.probe, [evidence.shared]):
            rows = probed.paired(evidence.models[0], "mask", "all")
            return None if rows.empty else _share(rows, "flip")
        return None


class OtherDomains(Measure):
    """A model of all domains, minus one that was trained on one, on the clips of the other domains."""

    name = "accuracy on the other domains"

    def of(self, evidence: Evidence) -> tuple[Estimate, str] | None:
        shared, own = evidence.shared, evidence.models[1].partition("-from_")[2]
        others = replace(
            shared, rows={name: rows[rows["domain"] != own] for name, rows in shared.rows.items()}
        )
        return (
            None
            if others.rows[evidence.models[0]].empty
            else (others.difference(*evidence.models), "accuracy")
        )


def _share(rows: pd.DataFrame, column: str) -> tuple[Estimate, str]:
    def mean(run: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return weights @ run[[column]].to_numpy(dtype=float) / weights.sum(1, keepdims=True)

    return bootstrap(rows, mean, [column]), column


ACCURACY, F1 = Score("accuracy", "accuracy"), Score("f1", "F1")
MACRO_F1, ROC_AUC, MCC = Score("macro_f1", "macro-F1"), Score("roc_auc", "ROC-AUC"), Score("mcc", "MCC")
