# %% [markdown]
# # Features and lexicon: what does HateFusion read beside its encoders?
#
# **Question.** HateFusion gives its models nine counted features of a post, and a lexicon of identity terms.
# It chose the nine from 15 with the labels of all rows, test rows included. Which ones do training rows
# alone choose? And how much of each dataset does the lexicon reach?
#
# **Method.** A feature is kept if its correlation with the label is at least 0.02 in size, and is then
# z-scored. Both steps are redone in every run, on its training rows. The lexicon has the words that are at
# least *e* times as frequent in HateXplain's posts about one community as in its posts about the others.
# Where HateXplain is absent, a short list of neutral terms stands in. We show counts and never the terms,
# since many are slurs.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
import pandas as pd

from incongruity import Study
from incongruity.analysis import cue_summary
from incongruity.data.identity_terms import NEUTRAL
from incongruity.report import cue_report

study = Study(profile, data, out, settings, options)
page = study.page("04_features_and_lexicon")
corpora = [corpus for corpus in study.corpora.values() if study.runs(corpus, study.recipes["mvp1"])]
page.say(*study.notes(), f"The ladder runs on: {', '.join(each.title for each in corpora) or 'no dataset'}.")

# %% [markdown]
# ## The features
#
# Three of them need what only some datasets bring: the keywords by which the posts were collected, and OCR
# text in a column of its own. With more than two classes, a feature's correlation is its largest with any
# one.

# %%
selections = {corpus.title: cue_summary.selection(corpus, study.splits(corpus)) for corpus in corpora}
if selections:
    page.figure(cue_report.correlations(selections), "correlations")
page.table(*cue_report.selected(selections))

# %% [markdown]
# The cut of 0.02 was set for 150,000 tweets. With a few thousand posts it lies inside the grey band, so it
# also lets noise through. We keep it, since it is the source's.
#
# ## The lexicon

# %%
report = page.report(
    "lexicon",
    "The identity lexicon",
    "How many terms it has, and how many posts they reach. The terms are not shown, since many are slurs.",
)
report.figure(cue_report.communities_figure(study.lexicon), "communities")
report.say(f"There are {len(study.lexicon.communities):,} terms. One can name several communities.")

# %% [markdown]
# A lexicon that is built from frequencies also takes in slurs, swear words and everyday words. Masking its
# terms therefore deletes real evidence, which [the bias notebook](16_bias.ipynb) has to allow for. The
# neutral list beside it shows how many posts plainly name a group. Both are English, and miss other
# languages.

# %%
coverage = [
    {"dataset": corpus.title, "lexicon": lexicon.name}
    | cue_summary.coverage(corpus, lexicon, study.splits(corpus)[0].train)
    for corpus in corpora
    for lexicon in dict.fromkeys([study.lexicon, NEUTRAL])
]
report.section(
    "Coverage",
    "A lexicon that is built from frequencies also takes in swear words and everyday words. "
    "The neutral list shows how many posts plainly name a group. Both are English.",
)
report.table(pd.DataFrame(coverage).fillna(""), "Coverage of the first run's training posts")

# %% [markdown]
# ## Finding

# %%
page.say(*cue_report.selection_findings(selections), *cue_report.coverage_findings(coverage, study.lexicon))

# %% [markdown]
# Next: [the baselines](05_baselines.ipynb).
