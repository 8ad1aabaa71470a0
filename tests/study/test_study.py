import json
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from incongruity import Study
from incongruity.analysis.leaderboard import boards
from incongruity.analysis.predictions import read_metadata, write_predictions
from incongruity.cli import app
from incongruity.data.lexicon import Lexicon
from incongruity.errors import DataError
from incongruity.report import tables
from incongruity.study import probing, sources
from incongruity.study.catalogue import SPACING_PROBES
from incongruity.study.costs import write_costs
from incongruity.study.paths import CHECKOUT, ONE_RUN
from incongruity.study.profiles import load_profile
from support import releases, studies, tiny


@pytest.fixture
def tweets(tmp_path):
    return releases.mmsd(
        tmp_path / "data", releases.tweets(0, 40), releases.tweets(40, 50), releases.tweets(50, 60)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--profle cpu", "No such option"),
        ("--profile gpu", "Unknown profile 'gpu'"),
        ("--only hcgi", "Did you mean 'hcig'"),
        ("--set schedule.epoch=3", "Did you mean 'schedule.epochs'"),
        ("--set schedule.epochs=0", "schedule.epochs: Input should be greater than 0"),
        ("--set schedule.epochs", "should look like"),
        ("--set hcig.heads=5", "not a multiple of heads"),
        ("--set hcig.graph=false", "varied by the ablations"),
        ("--out {checkout}", "written by --publish alone"),
        ("--data {empty}", "holds no dataset"),
        ("--data {empty}/absent", "does not exist"),
        ("--profile demo --data {tweets}", "demo profile runs on the control corpus"),
        ("--profile demo --text caption", "Name it with --data"),
        ("--data {tweets} --text caption", "is the benchmark mmsd"),
        ("--data {tweets} --label sarcsm", "Did you mean 'sarcasm'"),
        ("--data {tweets} --only hcig --dry-run", "counts the whole study"),
        ("--profile demo --publish", "A demo is not published"),
        ("--data {tweets} --only hcig --publish", "takes the whole study"),
    ],
)
def test_a_mistake_is_refused_before_any_work(arguments, message, tweets, tmp_path):
    (tmp_path / "empty").mkdir()
    words = [
        word.format(empty=tmp_path / "empty", tweets=tweets, checkout=CHECKOUT) for word in arguments.split()
    ]
    result = CliRunner().invoke(app, ["run", "--out", str(tmp_path / "out"), *words])
    assert result.exit_code != 0 and message in result.output
    assert not (tmp_path / "out").exists()


def test_settings_are_read_as_their_fields_types():
    profile = load_profile("cpu", ["image.grid=none", "text.tuned=true", "gccn.top_k=3"])
    assert (profile.image.grid, profile.text.tuned, profile.gccn.top_k) == (None, True, 3)


def test_the_profile_follows_the_data_and_the_hardware(tweets, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr(sources, "default_data", lambda: tmp_path / "absent")
    assert Study().profile_name == "demo"
    monkeypatch.setattr(sources, "default_data", lambda: tweets)
    assert Study().profile_name == "cpu"
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert Study().profile_name == "paper"


def test_a_parquet_of_other_data_or_settings_is_set_aside(encoders, tweets, tmp_path):
    def study(*settings):
        return Study("cpu", tweets, tmp_path / "out", [*tiny.settings(encoders), *settings])

    study().evaluate(["majority", "text_bert", "hcig"])
    assert [path.stem for path in study().current_parquets()] == ["majority", "text_bert"]
    assert [path.stem for path in study("pooled.dropout=0.2").current_parquets()] == ["majority"]
    releases.mmsd(tweets, releases.tweets(1, 40), releases.tweets(40, 50), releases.tweets(50, 60))
    assert study().current_parquets() == []
    assert len(list(tmp_path.glob("out/superseded/mmsd/*.parquet"))) == 2


def test_the_data_is_read_once_within_a_run_and_afresh_by_hand(tweets, tmp_path, monkeypatch):
    def corpus(*settings):
        return Study("cpu", tweets, tmp_path / "out", settings).corpora["mmsd"]

    assert corpus() is not corpus()
    monkeypatch.setenv(ONE_RUN, "1")
    assert corpus() is corpus() is not corpus("schedule.epochs=1")


def test_only_the_raw_spacing_probe_sees_a_spacing_leak(encoders, tmp_path):
    labels = np.random.default_rng(0).integers(2, size=300).tolist()
    rows = [[str(n), f"found a{' ' * (1 + label)}kite {n}", label] for n, label in enumerate(labels)]
    data = releases.mmsd(tmp_path / "data", rows[:150], rows[150:200], rows[200:])
    (scores,) = Study("cpu", data, tmp_path / "out", tiny.settings(encoders)).evaluate(
        [*SPACING_PROBES, "tfidf"]
    )
    accuracy = {model: scores.scores(model).runs["accuracy"].mean() for model in scores.rows}
    assert accuracy.pop("text_probe-raw_spacing") > 0.85 and max(accuracy.values()) < 0.65


def test_a_bent_split_is_named_beside_every_score(tmp_path):
    table = pd.read_csv(releases.own_table(tmp_path, images=False), dtype=str)
    table.assign(split=np.repeat(["dev", "test"], 50)).to_csv(tmp_path / "posts.csv", index=False)
    (scores,) = Study("cpu", tmp_path / "posts.csv", tmp_path / "out").evaluate(["tfidf"])
    assert "trained on its validation rows" in tables.scores(scores)[1]


def test_a_parquet_from_a_newer_release_is_refused(tmp_path):
    write_predictions(tmp_path / "a.parquet", pd.DataFrame({"id": ["1"]}), {"format": 99})
    with pytest.raises(DataError, match="newer release"):
        read_metadata(tmp_path / "a.parquet")


@pytest.fixture
def several(tmp_path):
    releases.multibully(tmp_path / "data/memes", [releases.meme_row(number) for number in range(64)])
    releases.mmsd(tmp_path / "data/tweets", *(releases.tweets(at, at + 20) for at in (100, 120, 140)))
    return tmp_path / "data"


def test_the_lexicon_and_the_warm_start_use_no_post_that_the_study_scores(several, tmp_path):
    assert Study("cpu", several).lexicon.name == "neutral list" and Study("cpu", several).tweets is None
    own = Study("cpu", several).corpora["multibully"].table["text"][5]
    targets = {own: "Z", "zorv zorv zorv zorv zorv": "Z", "quell " * 5: "Q"}
    posts = {
        str(number): {"post_tokens": text.split(), "annotators": [{"label": "normal", "target": [name]}] * 3}
        for number, (text, name) in enumerate([*targets.items(), *[(own, "Z")] * 5])
    }
    (several / "lexicon").mkdir()
    (several / "lexicon/dataset.json").write_text(json.dumps(posts))
    (several / "warm").mkdir()
    tweets = pd.DataFrame({"tweet_text": [own.upper(), "one", "two"], "cyberbullying_type": "age"})
    tweets.to_csv(several / "warm/cyberbullying_tweets.csv", index=False)

    study = Study("cpu", several)
    assert (study.lexicon.name, set(study.lexicon.communities)) == ("HateXplain", {"zorv", "quell"})
    assert study.auxiliary("cyberbullying_tweets").table["text"].tolist() == ["one", "two"]
    assert study.tweets is None  # too few to train on, which must not stop the study
    assert Study("cpu", several / "lexicon").lexicon.name == "neutral list"


@pytest.mark.parametrize(("profile", "sweep"), [("cpu", 1), ("paper", 5)])
def test_where_the_ladder_runs_and_what_each_run_starts_from(profile, sweep, several):
    study = Study(profile, several)

    def runs(model, dataset="multibully"):
        return study.runs(study.corpora[dataset], study.recipes[model])

    assert [len(runs(name)) for name in ("mvp4_iw", "mvp4-rank64", "mvp1-warm_start")] == [5, sweep, 0]
    assert runs("mvp1", "mmsd") == []
    for run in runs("mvp4_iwccs-bias_off"):
        chain = [run, run.start, run.start.start, run.start.start.start]
        assert [each.recipe.name for each in chain] == ["mvp4_iwccs-bias_off", "mvp4_iwccs", "mvp2", "mvp1"]
        assert all(each.split is run.split for each in chain)


def test_on_the_control_a_model_and_its_variants_share_their_tasks():
    study = Study("demo")

    def tasks(model):
        return {run.task for run in study.runs(study.corpora["control"], study.recipes[model])}

    assert [tasks(model) for model in SPACING_PROBES] == [{"joint"}, {"joint"}]
    assert (tasks("hcig"), tasks("mvp1")) == ({"joint", "either"}, {"joint", "biased"})


def test_predictions_and_probes_outlive_their_runs_but_not_a_change_to_the_probed_posts(tmp_path):
    first, _ = studies.finished(tmp_path)
    word = first.corpora["posts"].table.at[0, "text"].split()[0].lower()

    def probed(lexicon):
        study = Study("cpu", first.data, first.out, options=first.options)
        study.lexicon = lexicon
        return [each.rows["tfidf"] for each in probing.identity(study, ["tfidf"])]

    terms = Lexicon("invented", ((word, "some"),))
    (before,) = probed(terms)
    shutil.rmtree(first.store)
    pd.testing.assert_frame_equal(*probed(terms), before)
    assert len(before) and not first.store.exists()
    assert not probed(Lexicon("invented", (("unheard", "some"),)))


def test_a_deleted_run_is_not_trained_again_for_its_cost(tmp_path):
    study, summary = studies.finished(tmp_path)

    def costed():
        write_costs(study, summary.comparisons)
        return boards(summary.comparisons, study.out / "reports")[0].costs.dropna().index.tolist()

    assert costed() == ["tfidf"]
    shutil.rmtree(study.store)
    assert costed() == [] and not study.store.exists()
