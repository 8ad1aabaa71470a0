# %% [markdown]
# # Identity attention: does the named mechanism do anything?
#
# **Question.** HateFusion adds a bias to MVP 4's attention wherever a token is an identity term. It finds
# that switching the bias off changes 1 decision in 10,000, and credits its gains to a LayerNorm that stops
# the gate from collapsing. That was one run, and nothing was retrained without the bias. Does either claim
# hold?
#
# **Method.** With *m* marking identity tokens and *n* the post's negativity by VADER, the bias is λ*m* in IW
# and λ*m*(1 + α*n*) in IW-CC. IW-CC-S centres *n*, starts α at 0.5, and normalises each branch before the
# gate. All share MVP 2's frozen encoders and start from the same random weights, so they differ only by
# their settings.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.report import findings, ladder_figures, ladder_findings, ladder_tables, score_figures, tables
from incongruity.study import ladder

study = Study(profile, data, out, settings, options)
page = study.page("07_identity_attention")
family, parts = list(ladder.IW_FAMILY), study.ablations("mvp4_iwcc")
models = ["mvp4", *family]
silenced = [(f"{model}-bias_off", model) for model in family]
retrained = [(ladder.WITHOUT_TERM[model], model) for model in family]
others = [*(name for name, _ in silenced), "mvp4_iwccs-no_bias", "mvp4-entropy01", *parts]
everything = study.evaluate([*models, *others])
comparisons = [each for each in everything if not each.secondary]
page.say(*study.notes(models, [study.worded]), f"The lexicon is: {study.lexicon.name}.")

# %% [markdown]
# ## The variants
#
# IW-CC-S makes three changes to IW-CC at once, so each is also made alone.

# %%
variant_report = page.report(
    "diagnostics/variant_comparison", "Variant comparison", "Do MVP 4 and the IW family differ?"
)
steps = [(model, "mvp4") for model in family] + [
    (name, "mvp4_iwcc") for name in parts if "bias_off" not in name
]
changes = {each.name: each.contrasts(steps) for each in comparisons}
for each in comparisons:
    variant_report.table(*tables.scores(each.only(models)))
    if len(each.classes) == 2:
        variant_report.table(*ladder_tables.thresholds(each.only(models)))
    title = f"{each.title}: paired differences between the variants"
    variant_report.figure(score_figures.deltas(title, changes[each.name]), each.name, "variants")
    variant_report.say(*findings.contrast_effects(each, changes[each.name]))
for each in everything:
    if each.secondary:
        variant_report.table(*tables.scores(each.only(models)))

# %% [markdown]
# ## Bias off
#
# `bias_off` is the trained model with its term set to zero. That shows what the term does now, but not what
# it did to training, so beside it stands a model that never had the term. `study.switch_off(model, term)`
# does the same to any part of any neural model.

# %%
report = page.report(
    "diagnostics/bias_off", "Bias off", "Do the IW variants' answers depend on their identity term?"
)
report.say(f"The lexicon is: {study.lexicon.name}. Intervals are paired, at 95 %.")
for each in comparisons:
    report.table(*ladder_tables.switched(each, [*silenced, *retrained]))

# %% [markdown]
# A term that changes no answer may still move the attention, and its scalars may or may not have learnt
# anything. The source's weight decay also acts on λ and α, so they shrink even with no gradient at all.

# %%
for each in comparisons:
    report.table(*ladder_tables.attention(each, models, study.lexicon.name))
    report.table(*ladder_tables.scalars(each, family))
    report.figure(ladder_figures.scalars(each, family), each.name, "scalars")

# %% [markdown]
# ## The gate
#
# A gate has collapsed if its mean entropy is under 0.5, the source's warning level. The loss rewards entropy,
# so an even gate is no sign that every branch is of use: [shuffling](15_modality_reliance.ipynb) tests that.
# A branch's size is the standard deviation of its channels, before any LayerNorm of the gate's.

# %%
gate_report = page.report(
    "diagnostics/gate_collapse", "Gate collapse", "Does the gate collapse, and does LayerNorm matter?"
)
gated = [*models, "mvp4_iwccs-no_bias", "mvp4_iwcc-branch_norm", "mvp4_iwcc-centred", "mvp4-entropy01"]
gate_report.say("A gate that holds over a small dataset's few steps may collapse over the source's 10,530.")
for each in comparisons:
    gate_report.table(*ladder_tables.gates(each, each.among(gated)))
    gate_report.figure(ladder_figures.gates(each, each.among(gated)), each.name, "gates")
    normed = [
        pair
        for pair in (("mvp4_iwccs-no_bias", "mvp4"), ("mvp4_iwcc-branch_norm", "mvp4_iwcc"))
        if pair[0] in each.rows
    ]
    gate_report.say(
        ladder_findings.collapses(each, each.among(gated)),
        *(ladder_findings.normalising(each, *pair) for pair in normed),
    )

# %% [markdown]
# ## Finding

# %%
for each in comparisons:
    report.say(
        *(ladder_findings.switching(each, *pair) for pair in (silenced[-1], retrained[-1])),
        ladder_findings.attention(each, "mvp4_iwccs", "mvp4"),
        ladder_findings.scalars(each, "mvp4_iwccs"),
    )
for skipped in () if comparisons else (variant_report, report, gate_report):
    skipped.say("No dataset here has both text and images, so these models are skipped.")

# %% [markdown]
# Next: [GCCN](08_gccn.ipynb), the first of the two graph models.
