# %% [markdown]
# # Our own model: what does help?
#
# **Question.** The sources put their effort into the head: graphs, generators, gates. What do we get by
# putting it into the encoders and the statistics, within what two cores can train?
#
# **Method.** `best` keeps its encoders frozen. Ridge regressions read the n-grams, the text's vector, the
# image's, and the two together. A logistic regression then weighs them, from scores that each gave to
# training posts that it had not seen. The same recipe runs on every dataset, with whichever of text and
# images it has. It was designed on training and validation rows, and committed before any test row was
# scored. Its docstring, in `models/stack.py`, has the rest.
#
# Two controls say where a gain comes from. `best-linear_probe` is a plain probe on our encoders, and
# `best-study_encoders` is our stack on the encoders that the graph models get. Where a dataset has other
# labels, the stack also has those as training targets, which most of the other models do not.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.analysis.contrasts import contrasts_table
from incongruity.analysis.leaderboard import ALSO_RANKED, UNRANKED
from incongruity.data.probes import post_facts
from incongruity.report import best_report, contrast_report, leaderboard_report, score_figures, tables
from incongruity.study import best

study = Study(profile, data, out, settings, options)
page = study.page("13_best")
others = [name for name, recipe in study.recipes.items() if not recipe.is_ablation and name not in UNRANKED]
scored = [each for each in study.evaluate([*best.MODELS, *others, *ALSO_RANKED]) if "best" in each.rows]
scored.sort(key=lambda each: -len(each.rows))
contrasts = contrasts_table(scored)
page.say(*study.notes(["best"]))

# %% [markdown]
# ## Scores, and where they come from

# %%
shown = [each for each in scored if best.SAME_ENCODERS in each.rows] or scored[:2]
for each in shown:
    steps = each.among(["tfidf", "linear_probe", "late_fusion", best.SAME_ENCODERS, best.PROBE, "best"])
    page.table(*tables.scores(each.only(steps)))
    page.figure(score_figures.metrics(each, steps), each.name, "metrics")

# %% [markdown]
# ## Against the aims
#
# They were set from the best published figures, on datasets that this study may not have. Our copy of
# MultiBully lacks some rows, so its scores are not directly comparable with published ones. Its design rows
# are the other folds' test rows, which leaves fold 0 as the untouched score.

# %%
page.table(*best_report.aims_table(scored))

# %% [markdown]
# ## Against every other model
#
# Each difference is on the same test rows. [The verdicts notebook](17_verdicts.ipynb) explains the tests.

# %%
for each in scored:
    page.table(*contrast_report.ours_table(contrasts, each))

# %% [markdown]
# ## Calibration
#
# HateFusion's models weigh their classes and use a focal loss, so they are not meant to be calibrated.

# %%
for each in shown:
    models = each.among(["best", "late_fusion", "hcig", "mvp4", "tfidf"])[:4]
    page.figure(leaderboard_report.calibration_figure(each, models), each.name, "calibration")

# %% [markdown]
# ## Holding a false-positive rate, and leaving posts for review
#
# `incongruity train` can set the threshold for a false-positive rate, and leave the least sure posts to a
# person. Here each run's validation rows set both, and its test rows show whether they held. They hold only
# for posts like those that set them.

# %%
page.table(*best_report.decisions_table(scored, study.out))

# %% [markdown]
# ## Whom its errors fall on
#
# A post belongs to each community that it has a term of, as in [the bias notebook](16_bias.ipynb).

# %%
for each in scored:
    if "mvp1" in each.rows:
        communities = post_facts(study.corpora[each.dataset], study.lexicon).set_index("id")["communities"]
        rates, caption = best_report.communities_table(each, communities)
        page.table(rates, caption) if len(rates) else page.say(
            f"{each.title}: no community has enough posts."
        )

# %% [markdown]
# ## Finding

# %%
page.say(
    *(contrast_report.ours_finding(contrasts, each) for each in scored),
    *(
        contrast_report.source_of_gain(each)
        for each in scored
        if {best.SAME_ENCODERS, best.PROBE} <= {*each.rows}
    ),
)

# %% [markdown]
# Next: [transfer](14_transfer.ipynb).
