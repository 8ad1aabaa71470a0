import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from incongruity.data.minhash import BAND_COUNT, find_candidate_pairs
from incongruity.data.text_duplicates import cluster_texts
from support.generated import edit_words, generate_posts

POST = "the night bus was late again so we walked home along the river in the rain"
SHORT_POST = "nice one"


def is_one_cluster(*texts):
    return len(set(cluster_texts(texts).near)) == 1


@pytest.mark.parametrize(
    "template",
    [
        "{} https://example.org/a?b=1&c=2#d",
        "{} HTTP://Example.org/Пример",
        "{} ftp://files.example.org/a",
        "{}https://t.co/x1",
        "www.example.de {}",
        "{} bit.ly/3xYz",
        "{} pic.twitter.com/AbC",
        "{} example.com",
        "{} <url>",
        "{} [URL] HTTPURL",
        "{} @some_one",
        "{} @Пётр",
        "{} @someone@social.example",
        "{} @someone.bsky.social",
        "u/some-one {} /u/other",
        "<user> {} <@1234>",
        "RT @someone: {}",
        "RT <user> : {}",
        "{} via @someone",
        "@ someone @ other {}",
        "RT @ someone : {}",
        '<a href="https://example.org/1" rel="nofollow">@someone</a> {}<br>',
        r"{} \xf0\x9f\x98\x82 <U+0001F602>",
        "{} 😂👍🏽🇫🇷👩‍🔬❤️1️⃣™️",
        "{} emoji_12 emoji_7",
        "{} :face_with_tears_of_joy::+1:",
        "{} &#128514; &amp;",
        "\u200b{}\ufeff!!!",
    ],
)
def test_markup_is_ignored_even_in_a_short_post(template):
    assert is_one_cluster(SHORT_POST, template.format(SHORT_POST))


def test_markup_is_ignored_between_words():
    assert is_one_cluster(SHORT_POST, "nice @someone 😂 https://example.org/1 one")


@pytest.mark.parametrize(
    "copy",
    [
        POST.replace("late", "very very late"),
        POST.replace(" again so", ""),
        POST.replace("bus", "tram").replace("walked", "ran").replace("rain", "snow"),
        f"{POST} #transport #fail",
        f"{POST} - sent from my phone",
        f"{POST[:35]}…",
    ],
)
def test_small_edit_is_a_near_duplicate(copy):
    assert is_one_cluster(POST, copy)


def test_trailing_hashtags_are_ignored_after_a_few_words():
    assert is_one_cluster("what a lovely day", "what a lovely day #monday #work", "what a lovely day # not")


@pytest.mark.parametrize(
    ("post", "copy", "other"),
    [
        (
            "今天天气很好我们一起去公园散步吧",
            "@小明 今天天气不错我们一起去公园散步吧http://t.cn/a1",
            "今天下雨了我们只能待在家里看书",
        ),
        (
            "今日はとても天気がいいので公園を散歩しました",
            "今日はとても天気がいいので海辺を散歩しました",
            "明日は雨が降るので家で本を読みます",
        ),
        (
            "วันนี้อากาศดีมากเราจะไปเดินเล่นที่สวนด้วยกัน",
            "วันนี้อากาศดีมากเราจะไปวิ่งเล่นที่สวนด้วยกันนะ",
            "พรุ่งนี้ฝนตกเราจะอยู่บ้านอ่านหนังสือ",
        ),
    ],
    ids=["Chinese", "Japanese", "Thai"],
)
def test_scripts_without_spaces(post, copy, other):
    assert is_one_cluster(post, copy) and not is_one_cluster(post, other)


@pytest.mark.parametrize(
    "texts",
    [
        ("I love you", "I hate you", "I love you not"),
        ("cats are wonderful animals", "cats are terrible animals"),
        ("I think you are so nice", "I think you are so rude"),
        ("我爱你", "我恨你"),
        ("काम", "कम"),
        ("wow #sunset", "wow #traffic"),
        ("#sunset", "#traffic"),
        ("https://example.org/1", "https://example.org/2", "@ann", "@bob", "😂", "😭", "emoji_1", "emoji_2"),
        ("", "", "?", "?"),
        ("meet me @ home", "meet me @ work"),
        ("remembering 2019", "remembering 2020"),
        ("I give it 10", "I give it 2"),
        ("un año", "un ano"),
        ("यह मेरा काम", "यह मेरा कम"),
        ("and that is why we stay at home", f"{POST} and that is why we stay at home"),
        ("look RT @ann: so good", "never again RT @bob: so good"),
        ("b@d day", "b@t day"),
        ("thank you/them", "thank you/him"),
        ("链接http://t.cn/a1很好看", "链接http://t.cn/a1很难看"),
        ("good morning" + " ha" * 30, "go away" + " ha" * 30),
        (POST, " ".join(reversed(POST.split()))),
    ],
)
def test_different_posts_stay_apart(texts):
    assert len(set(cluster_texts(texts).near)) == len(texts)


@pytest.mark.parametrize(
    "texts",
    [
        ("follow me now", "follow me now 7", "follow me now 481516", "(12) follow me now"),
        ("buy now 481516", "buy now 234200"),
        ("what a lovely day", "#monday #work what a lovely day", "#sun #fun what a lovely day"),
        ("what a lovely day", "what a lovely day @ someone"),
        ("what a lovely day", "whát a lóvely day", "what a\u0301 lovèly däy"),
        (
            "nobody here can agree with this RT @ann: what a lovely day",
            "just look at the weather outside “@ann: what a lovely day”",
            "ha RT @bob: so true RT @ann: what a lovely day",
        ),
        (POST, f"nobody could have written a duller report of an evening than my cousin did today {POST}"),
        (
            f"nobody could have written a duller report {POST} than my cousin",
            f"this happens every single week {POST} please fix your timetable soon",
        ),
    ],
    ids=["number", "id", "hashtags", "mention", "diacritics", "quote", "suffix", "passage"],
)
def test_additions_to_a_post_are_ignored(texts):
    assert is_one_cluster(*texts)


def test_identical_posts_without_words_are_duplicates():
    assert is_one_cluster("😂 https://example.org/1", "😂 https://example.org/1")


def test_planted_copies_are_found_among_unrelated_posts():
    posts, rng = generate_posts(500), np.random.default_rng(1)
    clusters = cluster_texts([*posts, *(edit_words(post, 3, rng) for post in posts)]).near
    assert len(set(clusters[:500])) == 500
    assert (clusters[:500] == clusters[500:]).mean() >= 0.99


def test_many_near_copies_are_one_cluster():
    rng = np.random.default_rng(0)
    assert is_one_cluster(*(edit_words(POST, 2, rng) for _ in range(3000)))


def test_candidate_count_is_linear_in_near_copies():
    sequences = [f"abcdefghijkl{chr(1000 + index)}" for index in range(2000)]
    assert len(find_candidate_pairs(sequences)) <= BAND_COUNT * len(sequences)


def test_chain_of_edits_does_not_join_unrelated_posts():
    words = [f"word{index}" for index in range(500)]
    clusters = cluster_texts(" ".join(words[start : start + 16]) for start in range(480)).near
    assert 1 < pd.Series(clusters).value_counts().max() <= 17


def test_clusters_do_not_depend_on_row_order():
    rng = np.random.default_rng(0)
    texts = generate_posts(20)
    for _ in range(600):
        texts.append(edit_words(texts[rng.integers(len(texts))], 3, rng))
    order = rng.permutation(len(texts))
    shuffled = cluster_texts(texts[index] for index in order).near
    assert (pd.factorize(cluster_texts(texts).near[order])[0] == pd.factorize(shuffled)[0]).all()


def test_clusters_do_not_depend_on_hash_seed():
    script = (
        "from incongruity.data.text_duplicates import cluster_texts\n"
        "texts = (' '.join(f'word{index}' for index in range(start, start + 16)) for start in range(200))\n"
        "print(cluster_texts(texts).near.tolist())"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1
