import numpy as np
import pandas as pd
import pytest
import torch

from incongruity.data.features import FEATURES, candidates
from incongruity.data.lexicon import MASK, Lexicon
from incongruity.encoders.cues import CueScaler, RawCues, correlations
from incongruity.encoders.text import TextConfig, tokenizer_of

LEXICON = Lexicon("test", (("zorvani", "Z"), ("sailor", "S")))


def test_the_features_of_a_worked_post():
    text = "@ann I HATE this damn kite!! Sooo bad? #no #way 😂😂 Red Kite https://t.co/x"
    table = pd.DataFrame({"text": [text, "scrapkites"], "column_ocr": [" two  words ", ""]})
    worked, plain = candidates(table, ["kite", "red kite"]).to_dict("records")
    assert worked.pop("vader_neg") > 0.3 and worked.pop("vader_neu") < 0.7
    assert worked == {
        **{"n_emoji": 2, "hate_keyword_count": 2, "ocr_present": 1, "profanity_count": 1, "n_hashtags": 2},
        **{"ocr_len": 9, "n_mentions": 1, "n_characters": len(text), "has_url": 1, "capitals": 8 / 48},
        **{"n_exclamations": 2, "n_questions": 1, "n_letter_runs": 1},
    }
    assert {name for name, value in plain.items() if value} == {"vader_neu", "n_characters"}


def test_a_feature_that_a_dataset_cannot_supply_is_never_selected():
    values = candidates(pd.DataFrame({"text": ["bad!", "good", "awful!", "fine"]}))
    absent = ["hate_keyword_count", "ocr_present", "ocr_len"]
    assert list(values.columns[values.isna().any()]) == absent
    scaler = CueScaler().fit(values.to_numpy(), np.array([1, 0, 1, 0]), 0)
    assert not {name for name, kept in zip(FEATURES, scaler.selected, strict=True) if kept} & {
        *absent,
        "has_url",
    }
    assert scaler(torch.tensor(values.to_numpy()).float(), torch.zeros(4, 1)).features.isfinite().all()


def test_selection_and_scaling_follow_the_rows_they_were_fitted_on():
    rng = np.random.default_rng(0)
    labels, values = rng.integers(2, size=4000), rng.normal(5, 3, (4000, len(FEATURES)))
    planted = [FEATURES.index(name) for name in ("n_emoji", "ocr_present", "ocr_len")]
    values[:, planted] += np.outer(labels, [2, -2, 2])
    assert correlations(values, labels) == pytest.approx(np.corrcoef(values.T, labels)[-1, :-1])
    scaler = CueScaler().fit(values, labels, 0.1)
    assert scaler.selected.nonzero().flatten().tolist() == planted
    cues = scaler(torch.tensor(values).float(), torch.zeros(4000, 1))
    emoji, flag, length = cues.features.T
    assert (emoji.mean().item(), emoji.std(correction=0).item()) == pytest.approx((0, 1), abs=1e-4)
    assert flag.numpy() == pytest.approx(values[:, planted[1]], abs=1e-5)
    assert (length == length.max()).sum() == 40  # capped at the 99th percentile
    assert cues.usual_negativity.item() == pytest.approx(values[:, 0].mean())


def test_with_three_classes_a_feature_of_the_middle_one_counts():
    labels = np.arange(300) % 3
    assert correlations((labels == 1)[:, None].astype(float), labels) == pytest.approx([1])


@pytest.mark.parametrize(
    "name", ["tiny", "FacebookAI/roberta-base", "sentence-transformers/all-MiniLM-L6-v2"]
)
@pytest.mark.parametrize("lowercase", [False, True])
def test_the_mask_covers_the_subwords_of_identity_terms_in_any_case(name, lowercase, encoders):
    config = TextConfig(encoders.text if name == "tiny" else name, lowercase=lowercase)
    texts = ["İİ 😂 A ZORVANI, the sailors and a Sailor.", "", "Zorvanis " * 100 + "sailor"]
    _, mask = RawCues(pd.DataFrame({"text": texts}), (), LEXICON, config)[np.arange(3)]
    ids, _ = tokenizer_of(config)([config.rewrite(text) for text in texts])
    assert mask.shape == ids[:, :-1].shape and not mask[1:].any()
    marked = tokenizer_of(config).inner.decode(ids[0, :-1][mask[0]])
    assert marked.lower().replace(" ", "") == "zorvanisailor"


@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "sentence-transformers/all-MiniLM-L6-v2"])
def test_a_masked_word_is_the_encoders_mask_token_and_a_typed_one_is_not(name):
    from transformers import AutoTokenizer

    stock, ours = AutoTokenizer.from_pretrained(name), tokenizer_of(TextConfig(name))
    typed = f"A {stock.mask_token} sailor, {stock.mask_token}."
    assert ours([f"A {MASK} sailor, {MASK}."])[0][0].tolist() == stock(typed)["input_ids"]
    assert stock.mask_token_id not in ours([typed])[0]
