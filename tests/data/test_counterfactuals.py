from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from incongruity.data import probes
from incongruity.data.counterfactuals import augment, halves, mask_others, mask_terms, swap
from incongruity.data.identity_terms import INVENTED, NEUTRAL, SWAPS, from_hatexplain
from incongruity.data.lexicon import MASK, WORD, Lexicon
from incongruity.data.splits import make_splits
from incongruity.data.text_normalization import normalize_text

WORDS = [
    "Muslim",
    "women",
    "GAY",
    "kite",
    "river",
    "the",
    "a",
    "@man",
    "https://t.co/x1",
    "😂",
    "naïve",
    "#sky",
]
posts = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)


def test_a_lexicon_admits_frequent_words_of_one_community():
    rows = [("zorv the xy 123 @zorv <user> kite mild", "Z")] * 5 + [("rare mild", "Z")] * 4
    rows += [("quell kite mild sky", "Q")] * 6 + [("twin", "Q, Z")] * 5 + [("brin sky", "B")] * 5
    rows += [("unrelated zorv", name) for name in ("None", "Other", "")] * 20
    table = pd.DataFrame(rows, columns=["text", "column_communities"])
    # "twin" is 5 of Q's 29 words and none of the rest's. "mild" is 9/28 of Z's against 6/34: under e times.
    expected = {"zorv": ["Z"], "quell": ["Q"], "twin": ["Q", "Z"], "brin": ["B"], "sky": ["B"]}
    assert from_hatexplain(table).communities == expected
    assert "zorv" not in repr(from_hatexplain(table))


def test_only_whole_words_are_hits():
    assert [hit[0] for hit in NEUTRAL.hits("A MAN, a woman's manual; #gay, human, Blackë")] == ["MAN", "gay"]
    assert NEUTRAL.named_in("women and a Muslim girl") == ["Islam", "Women"]
    assert len(SWAPS) == 19


def test_a_swap_keeps_the_letter_case_and_other_words():
    assert swap("Man, MAN, a man's man; woman", "man", "woman") == "Woman, WOMAN, a man's woman; woman"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(posts)
def test_the_control_masks_as_many_words_and_no_term_link_or_mention(text):
    count = sum(word in ("Muslim", "women", "GAY") for word in text.split())
    masked = mask_terms(text, NEUTRAL)
    assert masked.count(MASK) == count and len(NEUTRAL.hits(masked)) == text.count("@man")
    control = mask_others(text, count, NEUTRAL)
    plain, stop = (
        sum(word in kind for word in text.split())
        for kind in (("kite", "river", "naïve", "#sky"), ("the", "a"))
    )
    assert (control is None) == (plain + stop < count)
    if control is not None:
        assert control.count(MASK) == count and NEUTRAL.named_in(control) == NEUTRAL.named_in(text)
        assert control.count("https://t.co/x1") == text.count("https://t.co/x1")
        assert sum(word in ("the", "a") for word in control.split()) == stop - max(count - plain, 0)


def test_held_out_terms_share_no_stem_or_swap_with_those_that_augmentation_sees():
    seen, held = halves(NEUTRAL)
    assert sorted(seen.terms + held.terms) == sorted(NEUTRAL.terms)
    assert sorted(seen.swaps + held.swaps) == sorted(SWAPS) and seen.swaps and held.swaps
    stems = [{word[:3] for word in [*half.communities, *sum(half.swaps, ())]} for half in (seen, held)]
    assert not stems[0] & stems[1]


@pytest.mark.parametrize("how", ["swap", "mask"])
def test_augmentation_copies_training_posts_alone_and_touches_no_held_out_term(how, small_corpus):
    (seen, held), split = halves(INVENTED), make_splits(small_corpus)[0]
    corpus, grown = augment(small_corpus, split, seen, how)
    copies = corpus.table.iloc[len(small_corpus.table) :]
    originals = small_corpus.table.set_index("id").loc[copies["id"]]
    assert len(copies) > 20 and set(copies["id"]) <= set(small_corpus.table["id"][split.train])
    assert set(grown.train) == {*split.train, *copies.index} and np.array_equal(grown.test, split.test)
    assert copies["label_biased"].tolist() == originals["label_biased"].tolist()
    for copy, original in zip(copies["text"], originals["text"], strict=True):
        assert not held.hits(copy) and seen.named_in(copy) != seen.named_in(original)
        assert WORD.findall(copy)[-4:] == WORD.findall(original)[-4:]


def test_a_copy_that_would_be_a_test_post_is_left_out(small_corpus):
    split, table = make_splits(small_corpus)[0], small_corpus.table.copy()
    table.loc[[split.train[0], split.test[0]], "text"] = ["A zorv kite", "a Quell kite!"]
    lexicon = Lexicon("two", (("zorv", "Z"), ("quell", "Q")))
    corpus, grown = augment(replace(small_corpus, table=table), split, lexicon, "swap")
    assert "a quell kite" not in set(corpus.table["text"][grown.train].map(normalize_text))


def test_a_shuffle_moves_one_modality_whole_and_leaves_no_post_its_own(small_corpus):
    own = (
        small_corpus.table.drop_duplicates("text").drop_duplicates("image_digest").set_index("id", drop=False)
    )
    for (probe, _), rows in probes.shuffled(own).groupby(["probe", "detail"]):
        moved, kept = ("image_digest", "text") if probe == "images" else ("text", "image_digest")
        assert (rows[moved] != own[moved]).all() and sorted(rows[moved]) == sorted(own[moved])
        assert rows[[kept, "label_joint"]].equals(own[[kept, "label_joint"]])
        assert dict(zip(rows["image"], rows["image_digest"], strict=True)) == dict(
            zip(own["image"], own["image_digest"], strict=True)
        )
