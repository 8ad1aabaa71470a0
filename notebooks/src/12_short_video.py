# %% [markdown]
# # Short video: do attention and a consistency loss help?
#
# **Question.** A detector of bullying in short videos fuses frames, sound and caption by attention, and adds
# a loss that pulls the three together. Its paper reports 91.6 % accuracy, and that both parts matter. Does
# the model work, and what do the two parts do?
#
# **The paper's two datasets are not public.** The published study runs on generated clips and on a few
# television clips labelled for sarcasm. **That shows a working model, and is no evidence about bullying.**
#
# **Method.** Frames, evenly spaced in time, pass through a frozen ResNet, a 16 kHz mel spectrogram through a
# BiLSTM, and the caption through BERT. Whisper transcribes a clip that has no caption. Clips of one episode,
# or other group, stay in one fold.
#
# **This is a reconstruction.** Our copy of the paper has lost its equations and its settings. The attention
# and the loss, 1 − cosine over the pairs of streams, come from its prose. The loss's weight, the sizes and
# the schedule are ours. `models/video.py` lists each choice.

# %% tags=["parameters"]
profile = None  # "demo", "cpu" or "paper". None chooses as `incongruity run` does, as it does below.
data = None  # a benchmark's folder, your table, or a folder of them
out = None  # the study's folder
settings = []  # what you would give to --set, as a list of strings
options = {}  # your table's columns: the value of --text under the key "text", and so on

# %%
from incongruity import Study
from incongruity.report import findings, score_figures, tables, video_report
from incongruity.study import video

study = Study(profile, data, out, settings, options)
page = study.page("12_short_video")
models = ["majority", *video.BASELINES, "video", *video.ABLATIONS]
comparisons = [each for each in study.evaluate([*models, *study.ablations("video")]) if "video" in each.rows]
control = [each for each in comparisons if study.filmed[each.dataset].synthetic]
real = [each for each in comparisons if not study.filmed[each.dataset].synthetic]
if comparisons:
    page.table(*video_report.clips_table(list(study.filmed.values())))
else:
    page.say("Skipped: no dataset here has clips. A table names them in a column called video.")

# %% [markdown]
# ## Can it learn from all three streams?
#
# In the synthetic clips, the picture, the tone and the caption are each warm or cool by chance, and the label
# is what at least two of them say. One stream alone can be right 75 % of the time, and so can two. Only a
# model that reads all three can do better. These scores test the code, and say nothing about real clips.

# %%
for each in control:
    page.table(*tables.scores(each.only(models), video_report.METRICS, ()))

# %% [markdown]
# ## On real clips
#
# `early_fusion` concatenates the three streams, with neither attention nor the consistency loss.

# %%
for each in real:
    page.table(*tables.scores(each.only(models), video_report.METRICS, ()))
    page.figure(score_figures.metrics(each, each.among(models)), each.name, "metrics")
if not real:
    page.say("Skipped: there are no real clips here.")

# %% [markdown]
# ## What the two parts do
#
# The loss asks the streams of every clip to agree, whatever its label, and one direction that all three
# share will satisfy it. So a cosine that rises shows that the loss is at work, and not that it helps.
# The paper's weight is unknown, so `strong_consistency` tries ten times ours.

# %%
pairs = [("video", other) for other in (*video.ABLATIONS, *video.BASELINES)]
for each in [*real, *control]:
    page.table(*tables.contrasts(each, each.contrasts(pairs)))
    page.figure(video_report.training_figure(each), each.name, "training")
    page.say(*video_report.mechanism_findings(each))

# %% [markdown]
# ## Trained on one group, tested on another
#
# The paper moves between platforms. We use a column called `platform`, `show` or `speaker`. A model learns
# from the training rows of one value, and is tested on the usual test rows, so episodes still stay apart.
# Values with fewer than 16 clips of some class are pooled as *others*.

# %%
for each in [*real, *control]:
    trained = {name: name.removeprefix(video.FROM) for name in study.one_domain.get(each.dataset, ())}
    if trained:
        page.table(*video_report.domain_table(each, trained, study.domains[each.dataset].name))
        page.say(*video_report.domain_findings(each, trained))
    else:
        page.say(f"Skipped for {each.dataset}: it has no such column, or no value with enough clips.")

# %% [markdown]
# ## Finding
#
# With few clips the intervals are wide, and an unclear difference is not proof of no effect. Nor is a clear
# one much evidence: the intervals are not corrected for the number of comparisons, and leave out the luck of
# training, which is large where a run keeps one of its first epochs.

# %%
page.say(
    *(video_report.above_chance(each) for each in [*control, *real]),
    *(sentence for each in real for sentence in findings.contrast_effects(each, each.contrasts(pairs))),
)

# %% [markdown]
# Next: [our own model](13_best.ipynb).
