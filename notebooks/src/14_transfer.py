# %% [markdown]
# # Transfer: does a model of one task know anything about another?
#
# **Question.** The HCIG paper applies its sarcasm models to bullying, and its bullying models to sarcasm,
# and finds both near the majority class. It also fine-tunes the sarcasm models on bullying. Is anything
# carried over, and is the other task a better start than none?
#
# **Method.** *Direct* transfer scores the target's test rows with the source's model, reading its positive
# class as the target's. *Fine-tuned* starts from the source's whole checkpoint, with its head kept, and
# trains on the target with the usual schedule. *In domain* is the same training from a fresh start. Two tasks
# of one dataset share their folds, so no source model has seen a test post. Between two datasets, a post
# that is in both is left out of the source's training, and the source's runs are taken in turn.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.report import tables, transfer_report
from incongruity.study import transfer

study = Study(profile, data, out, settings, options)
page = study.page("14_transfer")
page.say(*study.notes())
if not study.directions:
    page.say("Skipped: transfer needs two binary tasks, on posts with text and images.")
elif not study.directions[0].is_papers:
    page.say("This is not the paper's cross-dataset test, which needs MMSD with its images, and MultiBully.")

# %%
names = [name for direction in study.directions for name in direction.models.values()]
scored = {each.name: each for each in study.evaluate(names)}
results = [(each, transfer_report.renamed(scored[each.target.tag], each.models)) for each in study.directions]

# %% [markdown]
# ## Each direction
#
# The dotted line is the majority class. Accuracy suffers where the two tasks differ in how common the
# positive class is. ROC-AUC does not, so it is the better measure of what is carried over.

# %%
for direction, each in results:
    rows, caption = tables.scores(each, without=())
    page.say(direction.overlap)
    page.table(rows, f"From {direction.source.title} to {caption}")
    page.figure(transfer_report.figure(each, direction.source.title), direction.source.tag, "to", each.name)

# %% [markdown]
# ## Finding
#
# Differences are in points, with paired 95 % intervals that are not corrected for the number of comparisons.
# On *frozen* encoders only the head is carried over, where the paper carries its tuned encoders too.

# %%
page.say(
    *(
        transfer_report.findings(each, direction.source.title, model)
        for direction, each in results
        for model in transfer.MODELS
    )
)

# %% [markdown]
# Next: [which modality these models rely on](15_modality_reliance.ipynb).
