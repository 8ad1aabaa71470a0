# %% [markdown]
# # Verdicts: which published claims do we see?
#
# **Question.** Each of five sources claims a winning model, and that its named parts are why. Which of those
# claims hold in our runs, which do not, and where is there too little data to tell?
#
# **Method.** Two models are compared on the same test rows. A difference's variance comes from resampling
# groups of duplicate posts, and from how much it varies between seeds or folds. A test asks whether the claim
# holds, and a second whether it is ruled out by a stated margin. Holm's correction keeps the chance of any
# false alarm within a source at 5 %. If neither test decides, the verdict is *inconclusive*.
#
# The claims, margins and families are in `analysis/claims.py`. They were committed before any verdict was
# computed, but after the earlier notebooks' scores were known, and `docs/evidence.md` lists the rules that
# were corrected since. This notebook trains nothing: it sums up the models that the others have run, and
# `incongruity verify` computes its verdicts again from the parquets.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.analysis.probed import read_probed
from incongruity.report import contrast_report, leaderboard_report, phases, verdict_report
from incongruity.study.costs import write_costs
from incongruity.study.summary import Summary

study = Study(profile, data, out, settings, options)
page = study.page("17_verdicts")
summary = Summary(study.out, study.current_parquets(), study.label)
page.say(*study.notes())

# %% [markdown]
# ## The claims

# %%
page.markdown(verdict_report.scope(study.label))
page.markdown(verdict_report.KEY)
for section in verdict_report.sections(summary.verdicts, "###"):
    page.markdown(section)

# %% [markdown]
# ## Models and ablations
#
# The same test, on ROC-AUC, for each model against late fusion and each variant against its model. *No effect
# within 1 point* is a finding, and *too little data* is not. The figures show the dataset with the most
# variants. `reports/comparisons.csv` has them all, with macro-F1 and McNemar's test.

# %%
page.table(*contrast_report.outcomes_table(summary.contrasts))
for fullest in sorted(summary.comparisons, key=lambda each: -len(each.rows))[:1]:
    own = contrast_report.of(summary.contrasts, fullest)
    models = own[own["family"].str.startswith("against")]
    for name, rows in {"models": models, "variants": contrast_report.ablations(own)}.items():
        if len(rows):
            page.figure(contrast_report.forest(f"{fullest.title}: {name}", rows), name)

# %% [markdown]
# ## Leaderboards
#
# Training time is the first run's, with the stages that it starts from and without the frozen encoders' one
# pass. Posts a second are timed as `predict` scores them, encoders included, on a few dozen test posts. Both
# are rough, and depend on the machine in the study's manifest. The calibration error is the mean gap between
# a probability and how often it comes true; chance alone leaves about 120 / √posts.

# %%
write_costs(study, summary.comparisons)
for number, board in enumerate(summary.boards):
    page.table(*leaderboard_report.table(board))
    if number < phases.SHOWN and len(board.costs.dropna()) > 1:
        page.figure(leaderboard_report.cost_figure(board), board.comparison.name, "cost")

# %% [markdown]
# ## Calibration

# %%
for board in summary.boards[:1]:
    if models := [name for name in board.comparison.rows if name != "majority"]:
        figure = leaderboard_report.calibration_figure(board.comparison, models)
        page.figure(figure, board.comparison.name, "calibration")

# %% [markdown]
# ## Finding

# %%
page.say(verdict_report.tally(summary.verdicts))
page.table(*verdict_report.by_source(summary.verdicts))

ranked = [board.comparison for board in summary.boards]
shuffled, edited = (read_probed(study.out / "probes" / kind, ranked) for kind in ("shuffle", "identity"))
phases.modelling(page, summary.boards, summary.contrasts, study.notes())
phases.analysis(page, summary.verdicts, summary.contrasts, shuffled, edited, study.notes())

# %% [markdown]
# The study in three pages: [the data](../reports/data.md), [the models](../reports/modelling.md) and
# [the analysis](../reports/analysis.md). To look at single posts, open `reports/explorer.html` in a browser.
