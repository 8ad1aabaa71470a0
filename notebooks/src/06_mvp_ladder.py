# %% [markdown]
# # The MVP ladder: does each rung add anything?
#
# **Question.** HateFusion builds its model in four stages, and finds that none beats the first, which reads
# text alone. Is that so on other data, with several runs and paired intervals? And do its settings matter:
# the LoRA rank, the entropy weight, the warm start and the letter case?
#
# **Method.** MVP 1 adapts a text encoder with LoRA. MVP 2 freezes it, adapts an image encoder, and
# concatenates the two. MVP 3 freezes both and adds [the features](04_features_and_lexicon.ipynb). MVP 4 lets
# the image attend to the words, and mixes the three branches with a gate. Each stage starts from the one
# before, in the same fold. Where a table says *top 2 layers*, only those are adapted and the encoders are not
# the source's, so it can neither confirm nor refute the source's own figures.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.report import findings, ladder_findings, ladder_tables, score_figures, tables
from incongruity.study import ladder, probing

study = Study(profile, data, out, settings, options)
page = study.page("06_mvp_ladder")
stages, baselines = list(ladder.STAGES), ["tfidf", "linear_probe", "late_fusion"]
pairs = ladder.setting_pairs(study.recipes)
everything = study.evaluate([*baselines, *stages, *(name for pair in pairs for name in pair)])
climbed = [each for each in everything if "mvp1" in each.rows]
page.say(*study.notes(stages, [study.worded] if climbed else None))

# %% [markdown]
# ## The four stages

# %%
for each in climbed:
    shown = each.only([*baselines, *stages])
    page.table(*tables.scores(shown))
    page.figure(score_figures.metrics(shown, list(shown.rows)), each.name, "metrics")

# %% [markdown]
# The loss weighs the classes and is focal, so a probability of 0.5 is only one operating point among many.
# The other one here has the best macro-F1 on each run's validation rows.

# %%
for each in climbed:
    if len(each.classes) == 2:
        page.table(*ladder_tables.thresholds(each.only(stages)))

# %% [markdown]
# ## The second head
#
# From MVP 2 on, a second head learns the kind of hate or its target, on the posts that have such a label.
# Epochs are chosen by the main task alone.

# %%
for each in everything:
    if each.secondary:
        page.table(*tables.scores(each.only(stages)))
        page.say(ladder_findings.restates(study.corpora[each.dataset], each.task))

# %% [markdown]
# ## One setting at a time
#
# `rank64` widens both adapters, and `lowercase` lowercases the text; each retrains the whole ladder.
# `entropy01` cuts the reward for an even gate from 0.05 to 0.01. `warm_start` first trains the text adapter
# on the cyberbullying tweets. A variant with one run is compared with that run alone, so its interval says
# nothing about the luck of training.

# %%
changes = {each.name: each.contrasts(pairs) for each in climbed}
for each in climbed:
    if changes[each.name]:
        page.table(*tables.contrasts(each, changes[each.name]))
        title = f"{each.title}: each variant minus its stage"
        page.figure(score_figures.deltas(title, changes[each.name]), each.name, "settings")
for each in study.evaluate([ladder.WARM_START]):
    page.table(*tables.scores(each))
if study.tweets is None:
    page.say("The warm start is skipped: the cyberbullying tweets are absent, too few, or under study.")

# %% [markdown]
# ## The case audit
#
# The source fed lowercase text to an adapter that had learnt from cased text, and noticed only afterwards.
# Our recipes refuse that: a stage must get the preprocessing that it was trained with. Here we make the same
# slip on purpose, at test time, to see what it costs.

# %%
report = page.report(
    "diagnostics/case_audit", "Case audit", "What does it cost to feed a cased model lowercase text?"
)
fed = probing.lowercase(study, ["mvp1", "mvp4"])
for each in fed:
    report.table(*ladder_tables.case_audit(each))
    report.say(*(ladder_findings.fed_lowercase(each, model) for model in each.rows))
for each in climbed:
    if retrained := each.contrasts((f"{stage}-lowercase", stage) for stage in stages):
        report.say("For comparison, these are trained on lowercase text from the first stage on.")
        report.table(*tables.contrasts(each, retrained))
if not fed:
    report.say("No dataset here has both text and images, so the audit is skipped.")

# %% [markdown]
# ## Finding
#
# Differences are in points, with paired 95 % intervals that are not corrected for their number.

# %%
rungs = [("mvp1", "tfidf"), *zip(stages[1:], stages, strict=False), ("mvp4", "late_fusion")]
page.say(
    *(line for each in climbed for line in findings.contrast_effects(each, each.contrasts(rungs))),
    *(line for each in climbed for line in findings.contrast_effects(each, changes[each.name])),
)

# %% [markdown]
# Next: [identity attention](07_identity_attention.ipynb), the source's own addition to MVP 4.
