"""Invented posts in each benchmark's release layout."""

import json

import numpy as np
import pandas as pd
from PIL import Image

SHEET = "Cyberbully_corrected_emotion_sentiment.xlsx"
HEADER = (
    "Img-Name Img-Text Img-Text-Label Img-Label Text-Label Sentiment Emotion Sarcasm Harmful-Score Target"
)


def picture(seed, size=64):
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((size, size), Image.Resampling.BICUBIC)


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


def caption(number):
    return f"post number {number} found a {('blue', 'red')[number % 2]} kite"


def meme_row(number):
    label = ("Nonbully", "Bully")[number % 2]
    return [
        f"{number}.jpg",
        caption(number),
        label,
        label,
        label,
        "Neutral",
        "Other",
        "No",
        "Harmless",
        "None",
    ]


def multibully(folder, rows, above=()):
    (folder / "bully_data").mkdir(parents=True)
    for seed, row in enumerate(rows):
        if row[0]:
            picture(seed).save(folder / "bully_data" / row[0])
    pd.DataFrame([*above, HEADER.split(), *rows]).to_excel(folder / SHEET, header=False, index=False)
    return folder


def harmeme(folder, splits):
    """`splits[name]` lists (id, text, labels)."""
    root = folder / "memes" / "defaults"
    (root / "images").mkdir(parents=True)
    for offset, (split, rows) in enumerate(splits.items()):
        records = [
            {"id": id_, "image": f"{id_}.png", "labels": labels, "text": text} for id_, text, labels in rows
        ]
        write(
            root / "annotations" / f"{split}.jsonl", "".join(json.dumps(record) + "\n" for record in records)
        )
        for seed, record in enumerate(records):
            picture(1000 * offset + seed).save(root / "images" / record["image"], "JPEG")
    return folder


def mmsd(folder, train, val, test, encoding="utf-8", end="\n"):
    for name, rows in (("train", train), ("valid2", val), ("test2", test)):
        write(folder / "text" / f"{name}.txt", "".join(f"{row!r}{end}" for row in rows), encoding)
    return folder


def mmsd2(folder, train, val, test):
    for name, rows in (("train", train), ("valid", val), ("test", test)):
        records = [dict(zip(("image_id", "text", "label"), row, strict=True)) for row in rows]
        write(folder / "data" / "text_json_final" / f"{name}.json", json.dumps(records))
    return folder


def tweets(start, stop):
    return [[str(number), caption(number), number % 2] for number in range(start, stop)]


def pictures(folder, ids):
    folder.mkdir(parents=True)
    for name in ids:
        picture(int(name)).save(folder / f"{name}.jpg")


def mmhs150k(folder, splits):
    """`splits[name]` has the tweets' numbers. Odd ones are hate, by two votes of three."""
    whom = ("Muslim", "woman", "black", "sailor", "gay")
    posts = {
        str(n): {"tweet_text": f"{caption(n)} for a {whom[n % 5]}", "labels": [0, *[n % 2 * (1 + n % 3)] * 2]}
        for numbers in splits.values()
        for n in numbers
    }
    write(folder / "MMHS150K_GT.json", json.dumps(posts))
    for split, numbers in splits.items():
        write(folder / "splits" / f"{split}_ids.txt", "\n".join(map(str, numbers)))
    for name in list(posts)[::3]:
        write(folder / "img_txt" / f"{name}.json", '{"img_text": "a sign"}')
    pictures(folder / "img_resized", posts)
    return folder


def hatexplain(folder):
    votes = [["normal", "normal", "offensive"], ["normal", "offensive", "hatespeech"], ["hatespeech"] * 3]
    posts = {
        f"{number}_gab": {
            "annotators": [{"label": vote, "target": ["None"]} for vote in each],
            "post_tokens": ["post", str(number)],
        }
        for number, each in enumerate(votes)
    }
    write(folder / "dataset.json", json.dumps(posts))
    write(
        folder / "post_id_divisions.json",
        json.dumps({"train": ["0_gab"], "val": ["1_gab"], "test": ["2_gab"]}),
    )
    return folder


def for_hatefusion(folder):
    """The cyberbullying tweets for its warm start, and HateCheck."""
    types = ("not_cyberbullying", "age", "ethnicity", "gender", "religion", "other_cyberbullying")
    warm = [{"tweet_text": f"a river {n}", "cyberbullying_type": types[n % 6]} for n in range(102)]
    kinds = {"derog_h": "hateful", "neutral_nh": "non-hateful"}
    cases = [
        {"functionality": kind, "test_case": f"{who} by {n} {kind}", "label_gold": label, "target_ident": who}
        | {"templ_id": f"{kind}{n}", "case_id": f"{who}{n}{kind}"}
        for who in ("women", "Muslims")
        for n in range(3)
        for kind, label in kinds.items()
    ]
    write(folder / "warm" / "cyberbullying_tweets.csv", pd.DataFrame(warm).to_csv(index=False))
    write(folder / "checks" / "test_suite_cases.csv", pd.DataFrame(cases).to_csv(index=False))


def hasoc(folder, word):
    """Hindi's two files, with `word` in every text."""
    classes = {
        "Sentiment": ("Negative", "Neutral", "Positive"),
        "Sarcasm": ("Sarcastic", "Non-Sarcastic"),
        "Vulgar": ("Vulgar", "Not Vulgar"),
        "Abuse": ("Abusive", "Non-abusive"),
    }
    rng = np.random.default_rng(0)
    posts = pd.DataFrame(
        {"Ids": [f"{n}.jpg" for n in range(80)], "OCR": [f"{caption(n)} {word}" for n in range(80)]}
    )
    labelled = posts.assign(**{name: rng.choice(each, 80) for name, each in classes.items()})
    write(folder / "Hindi_train_2025/Hindi_train_data.csv", labelled.to_csv(index=False))
    write(folder / "Hindi_test_2025/Hindi_test_data_wo_label.csv", ("new" + posts[:20]).to_csv(index=False))
    return folder


def own_table(folder, rows=100, classes=("fine", "rude"), images=True):
    """A user's posts.csv. The last word of a text gives its class away."""
    table = pd.DataFrame({"id": [str(10**17 + number) for number in range(rows)]})
    kinds = np.arange(rows) % len(classes)
    table["text"] = [f"post number {n} found a {('kite', 'badge', 'river')[k]}" for n, k in enumerate(kinds)]
    table["label"] = np.array(classes)[kinds]
    (folder / "pictures").mkdir(parents=True)
    if images:
        table["image"] = [f"pictures/{number}.png" for number in range(rows)]
        for number, name in enumerate(table["image"]):
            picture(number).save(folder / name)
    table.to_csv(folder / "posts.csv", index=False)
    return folder / "posts.csv"
