# %% [markdown]
# # Multi-task memes: do shared layers and oversampling help?
#
# **Question.** A system from the HASOC-Meme 2025 task joins BERT to ResNet, shares two dense layers among
# five tasks, and oversamples until every combination of labels is equally common. From one run on 378 Bodo
# memes, it credits the image, the text and the oversampling. It never tries one task at a time. Which of
# these parts add anything?
#
# **Method.** Each label column of a dataset gets a head, and a missing label adds nothing to the loss.
# Oversampling comes after the split, and draws on training rows alone. The epoch is chosen by the mean
# validation score over the tasks. A dataset with no images gets the text branch.
#
# The source gives no equation and no layer size, and names two different losses. **The sizes and the
# categorical loss are our reconstruction**, which `models/multitask.py` describes. Results on *frozen*
# encoders, or on other memes than its own, cannot refute it.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.report import multitask_report
from incongruity.study import multitask

study = Study(profile, data, out, settings, options)
page = study.page("11_multitask_memes")
corpora = [study.corpora[name] for name in study.multitasked]
comparisons = study.evaluate([multitask.MAJORITY, "multitask", *study.ablations("multitask")])
results = [multitask_report.TaskScores(each, comparisons, multitask.questions(each)) for each in corpora]
page.say(
    *study.notes(),
    *(
        f"{each.name} has no images here, so it gets the text branch."
        for each in corpora
        if not each.has_images
    ),
)
if not corpora:
    page.say("Skipped: no dataset here has text and several labels. Name each label column with --label.")

# %% [markdown]
# ## Can the encoder read the text?
#
# English BERT turns a word that it cannot spell into one unknown token. It also strips many vowel signs from
# Indic scripts, which that rate does not show, and *letters lost* does. Where over 1 % of its tokens are
# unknown words, a multilingual encoder takes its place, and the English one runs as a variant.

# %%
first = {corpus: study.splits(corpus)[0] for corpus in corpora}
if first:
    page.table(*multitask_report.coverage_table(multitask.coverage_table(study.profile, first)))

# %% [markdown]
# ## What oversampling does
#
# With many tasks most combinations are rare, and each is repeated until it matches the commonest. An epoch
# passes over all those rows, as in the source, so a model without oversampling also takes far fewer steps.

# %%
if first:
    page.table(*multitask_report.oversampling_table(results, first))

# %% [markdown]
# ## Scores
#
# Macro-F1 is the shared task's measure. ROC-AUC stands beside it, because oversampling moves a model's
# thresholds, and can raise macro-F1 without ranking any post better. A `single_task` row is a separate model
# for each task, which oversamples that task's own label. Where a class has only a handful of posts, a
# resample can miss it, so that task's interval is lopsided and rough.

# %%
for each in results:
    page.table(*each.table("macro_f1"))
    page.table(*each.table("roc_auc"))
    page.say(*each.caution())

# %% [markdown]
# ## What each part adds
#
# *Sharing* is the multi-task model minus the single-task ones. With oversampling it also changes which label
# is balanced, so the pair without oversampling is the clean test. The intervals are not corrected for the
# number of comparisons.

# %%
for each in results:
    page.figure(each.figure("macro_f1"), each.corpus.name, "macro_f1")
    page.figure(each.figure("roc_auc"), each.corpus.name, "roc_auc")

# %% [markdown]
# ## Finding
#
# Differences are in points of the mean over the tasks, with paired 95 % intervals.

# %%
page.say(*(sentence for each in results for sentence in each.findings()))

# %% [markdown]
# `incongruity predict --format hasoc` writes [the shared task's submission file](../docs/models.md#predict).
# Next: [the short-video model](12_short_video.ipynb).
