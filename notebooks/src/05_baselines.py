# %% [markdown]
# # Baselines: how far do simple models get?
#
# **Question.** What must a model of cross-modal incongruity beat before its mechanism deserves any credit?
#
# **Method.** Six models run on the same splits. The HCIG paper's three baselines are `text_bert`,
# `image_resnet` and `late_fusion`, which concatenates pooled text and image vectors. We add the `majority`
# class, `tfidf` on word and character n-grams, and a `linear_probe`: logistic regression on the frozen
# encoders that the graph models start from. Validation rows choose the epoch or the regularisation, and the
# threshold is 0.5.
#
# Each interval resamples groups of duplicate test posts 1,000 times, once for all runs. It shows how much a
# score depends on which posts were tested. The ticks in the figures show how much it varies from run to
# run.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.report import findings, score_figures, tables
from incongruity.study.catalogue import BASELINES

study = Study(profile, data, out, settings, options)
page = study.page("05_baselines")
comparisons = [each for each in study.evaluate(BASELINES) if len(each.rows) > 1]  # clips alone get none
page.say(*study.notes(BASELINES))

# %% [markdown]
# ## Scores
#
# With folds, settings were chosen on fold 0's training and validation rows, so its test score is the
# untouched one and stands beside the mean. The figures leave out the majority class, to keep their scale
# readable.

# %%
learners = BASELINES[1:]
for each in comparisons:
    page.table(*tables.scores(each))
    page.figure(score_figures.metrics(each, each.among(learners)), each.name, "metrics")

# %% [markdown]
# ## Which mistakes they make
#
# From here on, where some datasets have images, only those are shown.

# %%
shown = [each for each in comparisons if "image_resnet" in each.rows] or comparisons
for each in shown:
    page.figure(score_figures.confusion(each, each.among(learners)), each.name, "confusion")

# %% [markdown]
# ## At other thresholds

# %%
for each in shown:
    page.figure(score_figures.curves(each, each.among(learners)), each.name, "curves")

# %% [markdown]
# ## What validation chose
#
# A smaller C is a stronger penalty.

# %%
page.table(*tables.choices(shown, learners))

# %% [markdown]
# ## Finding
#
# "Clearly" means that the paired 95 % interval of the difference excludes zero.

# %%
page.say(*(findings.leader(each) for each in comparisons))

# %% [markdown]
# Next: [HateFusion's ladder](06_mvp_ladder.ipynb).
