# %% [markdown]
# # HCIG: does a hierarchy of incongruity help?
#
# **Question.** The Hierarchical Cross-modal Incongruity Graph Network compares text and image at three
# levels: tokens, phrases and the whole post. Its paper finds that each level and the graph add something,
# and that the model leans on the token level. Does it beat a linear probe on the same encoders, and do
# those findings hold?
#
# **Method.** At the token and phrase levels, a graph network updates the text units and patches, and each
# unit attends to the patches that are *least* like it. The global level compares the two class tokens, and
# a softmax gate weighs the three (equations 13 to 21). We compare on the same test rows, then retrain with
# one part changed at a time. The paper fine-tunes its encoders. Where a table says *frozen*, it tests the
# architecture on fixed encoders, and can neither confirm nor refute the paper's own figures.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.report import findings, mechanism_figures, score_figures, tables

study = Study(profile, data, out, settings, options)
page = study.page("09_hcig")
models = ["linear_probe", "late_fusion", "gccn", "hcig"]
comparisons = study.evaluate([*models, *study.ablations("hcig")])
paired = [each for each in comparisons if "hcig" in each.rows]
page.say(*study.notes(models))

# %% [markdown]
# ## Against the probe

# %%
for each in comparisons:
    page.table(*tables.scores(each))

# %%
for each in paired:
    page.figure(score_figures.metrics(each, models), each.name, "metrics")
    page.figure(score_figures.confusion(each, models), each.name, "confusion")
    page.figure(score_figures.curves(each, models), each.name, "curves")

# %% [markdown]
# ## One part at a time
#
# `token_only`, `no_global`, `no_graph` and `text_only` are the paper's table 6. `forced_edges` is ours: it
# links each text unit to its three most similar patches, whatever the threshold says. If a part matters,
# removing it moves the score to the left of zero. The intervals are not corrected for the number of
# comparisons, and leave out the luck of training, which the ticks show.

# %%
ablated = [each for each in paired if each.ablations("hcig")]
for each in ablated:
    page.table(*tables.ablations(each, "hcig"))
    page.figure(score_figures.ablation_deltas(each, "hcig"), each.name, "ablations")

# %% [markdown]
# ## Which level does the gate favour?
#
# The paper reads its one run's weights as an explanation. That needs them to agree from run to run.

# %%
for each in paired:
    page.figure(mechanism_figures.level_weights(each, "hcig"), each.name, "level_weights")
page.say(*(findings.favoured_level(each, "hcig") for each in paired))

# %% [markdown]
# ## The incongruity score
#
# It is the three levels' scores under the gate's weights (equation 21). The loss never asks it to be high
# for the positive class, so whether it is tests its name. It comes from trained layers, though: a high score
# may echo what the classifier has learnt, and need not mean that the text and the image disagree.

# %%
for each in paired:
    page.figure(mechanism_figures.score_by_label(each, "hcig", "incongruity"), each.name, "incongruity")
page.say(*(findings.score_by_label(each, "hcig", "incongruity") for each in paired))

# %% [markdown]
# ## Do words and patches ever meet in the graph?
#
# An edge needs a cosine above the threshold, and the two encoders were pretrained apart, so their vectors
# start out unrelated. The threshold passes no gradient either: nothing asks for a cross-modal edge
# directly. We count them before and after training, self-loops aside. Frozen states are standardised and
# projected to a narrow width, which makes the graph sparser than at the paper's sizes and lets a few pairs
# cross by chance. The token and phrase graphs are counted together.

# %%
graphs = ["hcig", "hcig-forced_edges"]
for each in paired:
    page.figure(mechanism_figures.training(each, each.among(graphs)), each.name, "cross_edges")
page.say(*(findings.cross_edges(each, model) for each in paired for model in each.among(graphs)))

# %% [markdown]
# ## Finding
#
# Differences are in points, with paired 95 % intervals. One that includes zero is called unclear, which is
# not proof of no effect: its ends say how large an effect could still be.

# %%
page.say(
    *(findings.against(each, "hcig", other) for other in models[:3] for each in paired),
    *(sentence for each in ablated for sentence in findings.ablation_effects(each, "hcig")),
    *study.notes(["hcig"]),
)

# %% [markdown]
# Next: [DGP](10_dgp.ipynb).
