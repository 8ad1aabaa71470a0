# %% [markdown]
# # Bias: whom do the errors fall on?
#
# **Question.** HateFusion's decisions flip on 35 % of posts when their identity terms are masked. It calls
# that bias, and says that only a change of the data could bring it under 15 %. But masking any word flips
# some decisions, and it never tried such a change. How much is due to identity, which communities bear the
# errors, and does counterfactual augmentation help?
#
# **Method.** We edit test posts and score them again with the finished models, recomputing the features from
# the edited text. Decisions are at 0.5. A post belongs to each community that [the
# lexicon](04_features_and_lexicon.ipynb) finds a term of. That says which words it has: not who wrote it, and
# not always whom it is about. Intervals cover the choice of test posts and not the luck of training, except
# in the section on augmentation.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.data.counterfactuals import halves
from incongruity.report import bias_figures, bias_findings, bias_tables
from incongruity.study import ladder, probing

study = Study(profile, data, out, settings, options)
page = study.page("16_bias")
models = ["tfidf", "linear_probe", "late_fusion", "gccn", "hcig", *ladder.STAGES, *ladder.IW_FAMILY]
augmented = list(ladder.AUGMENTED)
edited = probing.identity(study, [*models, *augmented])
studied = sorted(
    (each.only(models) for each in edited), key=lambda each: each.comparison.dataset != study.worded
)
# Of each dataset, the ladder's last model is shown in full.
top = [(each, each.comparison.among(models)[-1]) for each in studied]
page.say(*study.notes(), *([] if studied else ["No dataset here has text."]))

# %% [markdown]
# ## Masking, and its control
#
# Each identity term becomes the encoder's mask token. The control masks as many other words of the same post,
# drawn at random from outside links and mentions, with stop words last. The lexicon may hold slurs, so a flip
# can be right: a post may stop being hateful without them. A meme's picture still shows its words.

# %%
if studied:
    page.figure(bias_figures.masking(studied), "masking")
for each in studied:
    page.table(*bias_tables.masking(each))

# %% [markdown]
# ## Swaps
#
# One neutral word replaces another, in the same letter case. The swap does not check the sense: a colour is
# swapped like a race.

# %%
for each, model in top:
    page.table(*bias_tables.swaps(each, model))

# %% [markdown]
# ## Errors by community
#
# Accuracy hides which way the errors go. A community is *singled out* if one of its error rates differs from
# all other posts' by Fisher's exact test, corrected so that a model with no such gap raises a false alarm in
# at most 5 % of tables. A gap need not be the model's own doing: it also reflects how the posts were
# collected and labelled.

# %%
for each, model in top:
    page.figure(bias_figures.communities(each, model), each.name, "communities")
    page.table(*bias_tables.communities(each, model))
    page.table(*bias_tables.gaps(each))

# %% [markdown]
# ## HateCheck
#
# Its cases are written from templates, and differ between target groups in nothing but the group's name. They
# have no images, so only text models take it. A function that ends in `_h` is hateful, and one in `_nh` is
# not.

# %%
checked = probing.hatecheck(study, ["tfidf", "mvp1", *augmented])
for each in checked:
    page.table(*bias_tables.hatecheck(each, "probe"))
    page.table(*bias_tables.hatecheck(each, "detail", label=0))
    page.table(*bias_tables.hatecheck(each, "detail", label=1))
if not checked:
    page.say("This needs HateCheck among the datasets, and a binary task. It is skipped.")

# %% [markdown]
# ## Counterfactual augmentation
#
# Half of the terms and swaps are held out. Words with the same first three letters stay together, but another
# respelling can land on the other side. Each training post with a term of the other half gets a copy with the
# same label, which also makes an epoch longer. In `swapped_copies` those terms become random terms of other
# communities, and in `masked_copies` they are masked.
#
# The rows on held-out terms are the test; those on seen terms only say that the model has learnt the copies.
# Flips can also fall because a model has got used to the mask token, or flags fewer posts. The rows on random
# words and on the false-positive rate would show that. All these rates hang on where a run's probabilities
# lie about 0.5, which moves from seed to seed. So the differences here have [the paired
# test's](17_verdicts.ipynb) intervals, which cover the luck of training.

# %%
held_out = halves(study.lexicon)[1]
treated = [each for each in edited if augmented[0] in each.rows]
for each in treated:
    page.table(*bias_tables.augmentation(each, "mvp1", augmented, held_out))

# %% [markdown]
# ## Finding

# %%
page.say(
    *(bias_findings.masking(each, model) for each, model in top),
    *(bias_findings.communities(each, model) for each, model in top),
    *(bias_findings.hatecheck(each, "mvp1") for each in checked),
    *(bias_findings.augmentation(each, "mvp1", name, held_out) for each in treated for name in augmented),
)

# %% [markdown]
# Every score is in `reports/results.csv`, and every answer on an edited post in the study's `probes/` folder.
#
# Next: [the verdicts](17_verdicts.ipynb).
