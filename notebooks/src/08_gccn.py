# %% [markdown]
# # GCCN: does a graph of words and patches help?
#
# **Question.** The HCIG paper's Graph-based Cross-modal Contradiction Network claims two mechanisms:
# reasoning over a graph of words and image patches, and a score of how much the two contradict each other.
# Does it beat a linear probe on the same encoders, and does either mechanism do anything?
#
# **Method.** Words and patches are linked where their cosine passes a threshold, two GATv2 layers update
# them, and their mean joins the contradiction score and the two class tokens in a classifier (equations 1
# to 12). We compare it with the probe and with late fusion on the same test rows, then retrain it with one
# part changed at a time. The paper fine-tunes its encoders. Where a table says *frozen*, it tests the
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
page = study.page("08_gccn")
models = ["linear_probe", "late_fusion", "gccn"]
comparisons = study.evaluate([*models, *study.ablations("gccn")])
paired = [each for each in comparisons if "gccn" in each.rows]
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
# `no_graph`, `no_contradiction` and `text_only` are the paper's table 5. `forced_edges` is ours: it links
# each word to its three most similar image nodes, whatever the threshold says. So is `contradiction_off`,
# which is not retrained: it is the full model with that score set to zero. If a part matters, removing it
# moves the score to the left of zero. The intervals are not corrected for the number of comparisons, and
# leave out the luck of training, which the ticks show.

# %%
ablated = [each for each in paired if each.ablations("gccn")]
for each in ablated:
    page.table(*tables.ablations(each, "gccn"))
    page.figure(score_figures.ablation_deltas(each, "gccn"), each.name, "ablations")

# %% [markdown]
# ## The contradiction score
#
# It is the mean of the largest gated distances between a word and a patch (equation 11). If it measures
# what its name says, it should be higher for the positive class, in every run.

# %%
for each in paired:
    page.figure(mechanism_figures.score_by_label(each, "gccn", "contradiction"), each.name, "contradiction")
page.say(*(findings.score_by_label(each, "gccn", "contradiction") for each in paired))

# %% [markdown]
# ## Do words and patches ever meet in the graph?
#
# An edge needs a cosine above the threshold, and the two encoders were pretrained apart, so their vectors
# start out unrelated. The threshold passes no gradient either: nothing asks for a cross-modal edge
# directly. We count them before and after training, self-loops aside. Frozen states are standardised and
# projected to a narrow width, which makes the graph sparser than at the paper's sizes and lets a few pairs
# cross by chance.

# %%
graphs = ["gccn", "gccn-forced_edges"]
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
    *(findings.against(each, "gccn", other) for other in models[:2] for each in paired),
    *(sentence for each in ablated for sentence in findings.ablation_effects(each, "gccn")),
    *study.notes(["gccn"]),
)

# %% [markdown]
# Next: [HCIG](09_hcig.ipynb), which does this at three levels.
