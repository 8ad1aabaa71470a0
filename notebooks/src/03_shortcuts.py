# %% [markdown]
# # Shortcuts: how the data gives its label away
#
# **Question.** How well can a post be labelled without reading it or looking at it? And how far can the
# labels themselves be trusted?
#
# **Method.** This is `incongruity audit`, on every dataset. For each family of cues, such as the spacing or
# the id, a small decision tree is fitted on training rows and scored on held-out ones: the official test
# split if it has 300 rows, or else five folds that keep copies together. A cue is a finding if its ROC-AUC
# clears chance, by a test that allows for the number of cues tried, and is at least 55 or comes with two
# points of accuracy. No rule is written for any one dataset.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study, audit
from incongruity.report import audit_figures, findings, phases, score_figures, tables
from incongruity.study.catalogue import SPACING_PROBES

study = Study(profile, data, out, settings, options)
page = study.page("03_shortcuts")
audits = [audit(corpus) for corpus in study.collection.corpora.values()]
page.say(*study.notes())

# %% [markdown]
# ## Cues that should say nothing
#
# An id that predicts the label harms no model that never sees it. It does show that the classes were
# collected at different times or from different places, and whatever else differs between those is there
# to be learnt. A column or another label that predicts it must stay out of a model's inputs.

# %%
page.figure(audit_figures.shortcuts(audits), "shortcuts")
page.table(*tables.shortcuts(audits))

# %% [markdown]
# ## Does a real encoder take the shortcut?
#
# Deleting a hashtag from a tweet leaves a double or a trailing space behind. If that hashtag gave the label,
# the space now does. On the dataset with the strongest such leak, we fit the same linear probe twice: on the
# text with its spacing collapsed, which is what every other model here reads, and on the raw text.
# RoBERTa's tokenizer keeps spaces. BERT's and MiniLM's discard them, and should show no change.

# %%
spaced = study.evaluate(SPACING_PROBES)
for each in spaced:
    page.table(*tables.scores(each))
    page.figure(score_figures.metrics(each, list(SPACING_PROBES)), each.name, "spacing")
if not spaced:
    page.say("No dataset that is trained on has a spacing leak, so there is nothing to compare.")

# %% [markdown]
# ## Copies
#
# A test post that is also in training rewards memory. Copies with different labels are a floor under any
# model's errors, unless the post's other half explains the difference.

# %%
page.table(*tables.copies(audits))
page.table(*tables.conflicts(audits))

# %% [markdown]
# ## Missing media
#
# Files that went missing mostly from one class would give the label away to a model that got a blank in
# their place.

# %%
page.say(*findings.of_kind(audits, "missing-media", "No row lacks its image or clip."))

# %% [markdown]
# ## How far annotators agree
#
# A majority of three noisy votes is partly luck, and no model can predict luck.

# %%
page.say(*findings.of_kind(audits, "agreement", "No dataset here has its annotators' single votes."))

# %% [markdown]
# ## Finding

# %%
page.say(
    *(findings.spacing_effect(each, *SPACING_PROBES) for each in spaced),
    *findings.strongest_shortcuts(audits),
)
phases.data(page, audits, study.corpora.values(), study.notes())

# %% [markdown]
# Where spacing gives the label away, this study's scores are not comparable with those of a model that read
# the raw text.
#
# Next: [HateFusion's features and lexicon](04_features_and_lexicon.ipynb).
