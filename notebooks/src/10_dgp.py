# %% [markdown]
# # DGP: does generating one modality from the other help?
#
# **Question.** The model of dual generative processes generates image features from the text and text
# features from the image, and reads their mismatch with the real ones as incongruity. A multiplicative loss
# then lets the strongest of three classifiers carry each post. Its paper finds that every part helps, and
# that δ = 0.8 is best. Does it beat a linear probe on the same encoders, and do those findings hold?
#
# **Method.** The text, with any OCR text that it does not hold already, passes through convolutions of
# widths 1, 2 and 3. Up to 20 detected objects attend to each other. An LSTM and a cross-attention decoder
# are the two generators.
#
# **This is a reconstruction.** Our copy of the paper has lost its equations, and no code was published. The
# layers, the measure of similarity and the decoder's queries come from its prose. The loss and the rule of
# prediction are those of Liu et al. (2018), which it cites. `models/dgp.py` lists each choice. Where a table
# says *pooled*, an object is the mean of the patches in its box, and not a crop encoded alone as in the
# paper; *grid cells* stand in for a detector. Results on *frozen* encoders cannot refute the paper's.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.analysis import branches
from incongruity.report import dgp_report, findings, score_figures, tables
from incongruity.study import dgp

study = Study(profile, data, out, settings, options)
page = study.page("10_dgp")
models = ["linear_probe", "late_fusion", "hcig", "dgp"]
comparisons = [each for each in study.evaluate([*models, *study.ablations("dgp")]) if "dgp" in each.rows]
page.say(*study.notes(["dgp"]))

# %%
corpora = [study.corpora[each.dataset] for each in comparisons]
texts = {corpus.name: (corpus, study.as_read_by("dgp", corpus)) for corpus in corpora}
page.table(*dgp_report.inputs_table(comparisons, texts))

# %% [markdown]
# ## Against the probe
#
# DGP's `prob` is a softmax over minus each class's loss. It ranks posts and agrees with the decision, but it
# is no calibrated probability.

# %%
for each in comparisons:
    page.table(*tables.scores(each.only(models)))
    page.figure(score_figures.metrics(each, each.among(models)), each.name, "metrics")

# %% [markdown]
# ## One part at a time
#
# These are the paper's six ablations. `no_multiplicative` adds the three losses, and the three predictions.
# `no_text_gen` and `no_image_gen` drop the generated text or image, and `no_generated` both. `no_text` and
# `no_image` drop that modality's own classifier. The intervals are not corrected for the number of
# comparisons, and leave out the luck of training, which the ticks show.

# %%
swept = [each for each in comparisons if each.ablations("dgp")]
ablated = [each.only(["dgp", *dgp.ABLATIONS]) for each in swept]
for each in ablated:
    page.table(*tables.ablations(each, "dgp"))
    page.figure(score_figures.ablation_deltas(each, "dgp"), each.name, "ablations")

# %% [markdown]
# ## Does δ matter?
#
# δ sets how far a classifier is excused where another is already right. These test scores choose nothing:
# the model keeps the paper's value.

# %%
deltas = {name: study.recipes[name].model.delta for name in ["dgp", *dgp.SWEEP] if name in study.recipes}
for each in swept:
    page.figure(dgp_report.sweep_figure(each, deltas), each.name, "delta")

# %% [markdown]
# ## The three classifiers
#
# The parquets keep each post's three probabilities. Here each is scored alone, and so is their plain
# average, which shows what the rule adds to the same trained model. The incongruity classifier sees both
# modalities, so a good score from it need not mean that it has found a mismatch.

# %%
binary = [each for each in comparisons if len(each.classes) == 2]
for each in binary:
    page.table(*tables.scores(branches.apart(each, "dgp"), without=()))
    page.figure(dgp_report.branch_figure(each), each.name, "classifiers")
page.say(*(sentence for each in binary for sentence in dgp_report.rule_findings(each)))

# %% [markdown]
# ## Is a generated feature unlike the real one where the label is positive?
#
# The paper expects so. But no loss asks a generator to resemble what it generates, so the sign of the
# similarity is free. These are the mean cosines between generated and encoded states.

# %%
similarities = ("text_similarity", "image_similarity")
page.say(*(findings.score_by_label(each, "dgp", column) for each in binary for column in similarities))

# %% [markdown]
# ## Finding
#
# Differences are in points, with paired 95 % intervals. One that includes zero is called unclear, which is
# not proof of no effect: its ends say how large an effect could still be.

# %%
page.say(
    *(findings.against(each, "dgp", other) for each in comparisons for other in each.among(models[:2])),
    *(sentence for each in ablated for sentence in findings.ablation_effects(each, "dgp")),
    *(dgp_report.sweep_finding(each, deltas, metric) for each in swept for metric in ("roc_auc", "macro_f1")),
)

# %% [markdown]
# Next: [the multi-task meme model](11_multitask_memes.ipynb).
