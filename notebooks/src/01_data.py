# %% [markdown]
# # Data: what is read, what is dropped, and how it is split
#
# **Question.** Which posts does the study use, and can a model meet a test post during training?
#
# **Method.** Every dataset becomes one table. A row with no label, or whose image is missing or broken,
# goes to a ledger and is never filled in with a blank. Posts with the same text or the same picture form a
# group, and no group is both trained and tested on. No notebook shows a post's text or image.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.analysis import describe
from incongruity.report import findings

study = Study(profile, data, out, settings, options)
page = study.page("01_data")
corpora = study.collection.corpora.values()

# %% [markdown]
# ## What was read

# %%
overview = describe.overview(corpora)
page.table(overview, "Datasets")
page.say(
    *study.notes(),
    *(f"{corpus.name}: {note}" for corpus in corpora for note in corpus.notes),
    *(f"{name} {reason}, so models are not compared on it." for name, reason in study.untrained.items()),
)

# %% [markdown]
# ## What was dropped
#
# Rows lost mostly from one class would shift the task, so the count is by class. The study's `ledgers/`
# folder has each dropped row's id and its place in the source file.

# %%
study.write_ledgers()
page.table(describe.dropped(corpora), "Dropped rows")

# %% [markdown]
# ## Duplicates
#
# Two posts are duplicates if their texts differ only in case, punctuation, links, mentions, emoji or a few
# words, or if their images are the same file or a resized or recompressed copy.
# A chain of duplicates is one group, and so are posts that the data ties together, such as one episode's.

# %%
page.table(describe.duplicates(corpora), "Groups: duplicates, and posts that the data ties together")

# %% [markdown]
# ## Splits
#
# An official split is used with three seeds, and its test rows never change: a training row that duplicates
# one is left out. Only validation rows that duplicate no training or test row *steer*, which is to say
# choose the epoch or the regularisation. Without an official split, five stratified folds keep each group
# whole, and all models share them. Of only two official splits, the later is the test and the earlier gives
# up an eighth to validate; if that bends a split's name, the dataset's title says so in every table.

# %%
protocol = describe.protocol(study.corpora.values())
page.table(protocol, "Rows in the first run of each dataset")

# %% [markdown]
# ## Finding

# %%
page.say(*findings.cleaning(overview, protocol))

# %% [markdown]
# Next: [what the data looks like](02_eda.ipynb).
