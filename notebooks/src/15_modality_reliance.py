# %% [markdown]
# # Modality reliance: does a model use the image?
#
# **Question.** HateFusion sorts each post by which branch "saved" it, hearing each alone through a gate
# forced open to it. But the classifier never met such a gate in training, and the image branch has attended
# to the words. So it can credit an image that the model ignores. What does a measure at the input say, and
# which of the two agrees with people?
#
# **Method.** We give each test post another test post's image, three times over, and then another's text. A
# model that ignores a modality loses nothing. Each feature moves with the modality that it is read from. A
# meme's words are also printed on its picture, so an image encoder may get something of them too.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.analysis import mechanisms, reliance
from incongruity.report import ladder_figures, reliance_report
from incongruity.study import ladder, probing

study = Study(profile, data, out, settings, options)
page = study.page("15_modality_reliance")
models = [
    "linear_probe",
    "late_fusion",
    "gccn",
    "hcig",
    "dgp",
    "multitask",
    *ladder.STAGES[1:],
    *ladder.IW_FAMILY,
    "best",
]
shuffled = probing.shuffle(study, models)
gated = [each.comparison for each in shuffled if reliance.with_taxonomy(each.comparison)]
page.say(*study.notes(), *([] if shuffled else ["No dataset here has both text and images."]))

# %% [markdown]
# ## By one-hot gates
#
# A wrong prediction is a *Fusion Failure*. A right one is *Convergent* if two or three branches are sure and
# right alone, *Saved* by a branch if only that one is, and *Emergent* if none is. Sure means a probability
# outside 0.4 to 0.6, and a focal loss keeps probabilities near the middle, so *Emergent* only means unsure.

# %%
for each in gated:
    page.table(*reliance_report.taxonomy_table(each))
    page.figure(reliance_report.taxonomy_figure(each), each.name, "taxonomy")
    variants = reliance.with_taxonomy(each)
    same = {
        "decision": mechanisms.agreement(each, variants),
        "category": mechanisms.agreement(each, variants, reliance.taxonomy),
    }
    page.figure(
        ladder_figures.agreement(f"{each.title}: do the variants agree?", same), each.name, "agreement"
    )
if not gated:
    page.say("Skipped: the categories need a binary task, with text and images.")

# %% [markdown]
# ## By shuffling

# %%
for each in shuffled:
    page.table(*reliance_report.shuffle_table(each))
    page.figure(reliance_report.shuffle_figure(each), each.name, "shuffle")

# %% [markdown]
# ## Against people's labels
#
# MultiBully's annotators also labelled each meme's text alone and its image alone. Take the bullying memes
# that are so in just one of the two. A good measure should find more reliance on the image for the one kind,
# and on the text for the other. A low score can also mean that the model does not rely on what people do.

# %%
labelled = [each for each in shuffled if reliance.in_every_run(each, (1, "text"), (1, "image"))]
for each in labelled:
    page.table(*reliance_report.annotators_table(each))
    page.table(*reliance_report.categories_by_kind(each, "mvp4_iwccs"))
if not labelled:
    page.say("Skipped: no dataset here has enough posts that are labelled positive in one modality alone.")

# %% [markdown]
# ## Posts that need both
#
# Some memes are bullying only as a pair: to the annotators, neither the text nor the image is. These are what
# fusion is for. If they were really beyond one modality, the one-modality models would score 50 on them.

# %%
paired = [each for each in shuffled if reliance.in_every_run(each, (1, "neither"), (0, "neither"))]
every_model = [name for name, recipe in study.recipes.items() if not recipe.is_ablation and name != "video"]
for each in paired:
    (scored,) = (one for one in study.evaluate(every_model) if one.name == each.name)
    page.table(*reliance_report.pairs_table(scored, each.posts))
    fusions = [("mvp4", "mvp1"), ("late_fusion", "text_bert"), ("late_fusion", "image_resnet")]
    page.say(*(reliance_report.pairs_finding(scored, each.posts, *pair) for pair in fusions))
if not paired:
    page.say("Skipped: no dataset here has enough posts that are labelled positive only as a pair.")

# %% [markdown]
# ## Finding

# %%
page.say(
    *(line for each in shuffled for line in reliance_report.shuffle_findings(each)),
    *(reliance_report.taxonomy_finding(each) for each in gated),
    *(line for each in labelled for line in reliance_report.annotators_findings(each)),
)

# %% [markdown]
# Next: [bias](16_bias.ipynb).
