"""The multi-task model's tables, figures and findings. Each takes the comparisons of one dataset's tasks."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from incongruity.analysis import tasks
from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.scores import Comparison
from incongruity.data.corpus import Corpus
from incongruity.data.splits import Split
from incongruity.report.findings import change, direction
from incongruity.report.score_figures import draw_estimate
from incongruity.report.style import COLOURS, KEY_STYLE, METRIC_NAMES, interval, panels
from incongruity.report.tables import Table

MEAN = "mean of the tasks"


class TaskScores:
    """`questions` names each comparison to make: a model, and the one to subtract from it."""

    def __init__(
        self, corpus: Corpus, comparisons: Sequence[Comparison], questions: Mapping[str, tuple[str, str]]
    ) -> None:
        own = {each.task: each for each in comparisons if each.dataset == corpus.name}
        self.corpus, self.tasks = corpus, [own[task] for task in corpus.post_tasks if task in own]
        self.names = [each.task for each in self.tasks]
        self.models = [
            model for model in self.tasks[0].rows if all(model in each.rows for each in self.tasks)
        ]
        self.questions = {name: pair for name, pair in questions.items() if set(pair) <= set(self.models)}

    @cached_property
    def scores(self) -> dict[str, dict[str, Estimate]]:
        """By model, and then by task."""
        return {
            model: {each.task: each.scores(model) for each in self.tasks}
            | {MEAN: tasks.mean_over_tasks(self.tasks, model)}
            for model in self.models
        }

    def difference(self, question: str) -> dict[str, Estimate]:
        model, reference = (self.scores[name] for name in self.questions[question])
        return {task: model[task] - reference[task] for task in model}

    def table(self, metric: str) -> Table:
        rows = [
            {"model": model, "encoders": self.tasks[0].encoders[model]}
            | {task: interval(each.summary().loc[metric]) for task, each in scores.items()}
            for model, scores in self.scores.items()
        ]
        runs = self.scores[self.models[0]][MEAN].runs
        if runs.index.get_level_values("fold").nunique() > 1:
            for row, scores in zip(rows, self.scores.values(), strict=True):
                row["mean, fold 0"] = f"{100 * scores[MEAN].runs[metric].xs(0, level='fold').mean():.1f}"
        about = f"test {METRIC_NAMES[metric]} × 100, mean of {len(runs)} runs, with 95 % intervals"
        return pd.DataFrame(rows), f"{self.corpus.title}: {about}"

    def figure(self, metric: str) -> Figure:
        title = f"{self.corpus.title}: what each part adds to {METRIC_NAMES[metric]}"
        height = 1.3 + 0.3 * len(self.tasks)
        count = len(self.questions)
        figure, axes = panels(title, count, 3.4, height, per_row=2 if count == 4 else 3, sharey=True)
        for axis, question in zip(axes, self.questions, strict=True):
            differences = self.difference(question)
            for row, (task, estimate) in enumerate(differences.items()):
                draw_estimate(axis, row, estimate, metric, COLOURS[task == MEAN])
            axis.axvline(0, color="black", linewidth=0.8, zorder=1)
            axis.set(title=question, xlabel="change (points)", ylim=(len(differences) - 0.5, -0.5))
            axis.set_yticks(range(len(differences)), list(differences))
        figure.supxlabel("dot: mean of the runs     line: 95 % interval     ticks: single runs", **KEY_STYLE)
        return figure

    def findings(self) -> list[str]:
        sentences = []
        for question in self.questions:
            gain = self.difference(question)[MEAN]
            clauses = [
                f"{direction(gain, metric, 'raises', 'lowers', 'does not clearly change')} mean "
                f"{METRIC_NAMES[metric]}, {change(gain, metric)}"
                for metric in ("macro_f1", "roc_auc")
            ]
            sentences.append(f"{self.corpus.title}: {question} {'; and '.join(clauses)}.")
        return sentences

    def caution(self) -> list[str]:
        return [
            f"{self.corpus.title}: {task} gives the label of {self.corpus.main_task} on "
            f"{100 * share:.1f} % of posts, so it is hardly a task of its own. It is never an input."
            for task, share in tasks.restating(self.corpus, self.names).items()
        ] + [
            f"{self.corpus.title}: {task} is left out, having too few labels of a second class."
            for task in self.corpus.post_tasks
            if task not in self.names
        ]


def coverage_table(coverage: pd.DataFrame) -> Table:
    names = {
        "unknown": "unknown tokens",
        "unknown_words": "unknown tokens that are words",
        "letters_lost": "letters lost",
    }
    rows = coverage.assign(
        corpus=[each.title for each in coverage["corpus"]],
        encoder=[Path(n).name for n in coverage["encoder"]],
    )
    return rows.rename(
        columns=names | {"corpus": "dataset"}
    ), "How each tokenizer reads the first run's training texts"


def oversampling_table(results: Sequence[TaskScores], splits: Mapping[Corpus, Split]) -> Table:
    rows = [
        {
            "dataset": corpus.title,
            "training rows": len(split.train),
            "combinations of labels": len(counts),
            "with one row": int((counts == 1).sum()),
            "rows in the commonest": int(counts.max()),
            "rows once oversampled": len(counts) * int(counts.max()),
        }
        for each in results
        for corpus, split in [(each.corpus, splits[each.corpus])]
        for counts in [tasks.combinations(corpus, split.train, each.names)]
    ]
    return pd.DataFrame(rows), "What oversampling does to the first run's training rows"
