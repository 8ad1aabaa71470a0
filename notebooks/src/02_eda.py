# %% [markdown]
# # Exploration: balance and length
#
# **Question.** How balanced are the classes, what else is labelled, and how much text does a post have?
#
# **Method.** We count the classes, then the words. The lengths are those of the first run's training rows,
# so that nothing seen here can steer a design towards its test rows.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.report import corpus_figures, findings

study = Study(profile, data, out, settings, options)
page = study.page("02_eda")
corpora = study.corpora.values()
page.say(*study.notes())

# %% [markdown]
# ## Class balance
#
# Accuracy means little until it is set against the larger class's share. Only HateFusion's models
# reweigh the classes, and only the multi-task model resamples them.

# %%
page.figure(corpus_figures.class_balance(corpora), "class_balance")

# %% [markdown]
# Some datasets label more than the main task. These labels are never a model's input.

# %%
for corpus in corpora:
    if len(corpus.tasks) > 1:
        page.figure(corpus_figures.other_labels(corpus), corpus.name, "other_labels")

# %% [markdown]
# ## Length
#
# Where the two curves part, length alone says something about the label.

# %%
if with_text := [corpus for corpus in corpora if corpus.has_text]:
    page.figure(corpus_figures.text_lengths(with_text), "text_lengths")

# %% [markdown]
# ## Finding

# %%
page.say(*findings.balance(corpora))

# %% [markdown]
# Next: [the shortcuts](03_shortcuts.ipynb) by which a model could score without understanding a post.
