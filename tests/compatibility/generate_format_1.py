"""Generate the fixtures in format_1/: a saved model of each family, a stored study and an audit.

They record what commit ec32b55 wrote and predicted, so this script runs against that commit only:

    mkdir /tmp/released && git archive ec32b55 lib tests/support | tar -x -C /tmp/released
    PYTHONPATH=/tmp/released/lib:/tmp/released/tests python tests/compatibility/generate_format_1.py DIRECTORY

Never regenerate the fixtures to make a test pass: users hold files like them. All posts are invented, and
all encoders have random weights.
"""

import gzip
import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

import incongruity
from incongruity.serving.saved import FORMAT_VERSION
from incongruity.study.manifest import write_manifest
from incongruity.study.provenance import provenance
from incongruity.study.summary import Summary
from support import clips, releases, tiny

WORDS = "baker sailor found red blue badge by day night at the market near river Muslim woman".split()  # noqa: SIM905
CLASS_WORDS = ("kite", "badge", "river")
IMAGE_SIZE = 16
TRANSFORMER_SIZES = {
    "hidden_size": 8,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 8,
}
# Directory name: the training table, and the arguments of `train`.
MODELS = {
    "majority": ("posts", {"model": "majority"}),
    "tfidf": ("posts", {"model": "tfidf", "threshold": 0.45}),
    "probe": ("posts", {"model": "linear_probe"}),
    "pooled": ("posts", {"model": "late_fusion"}),
    "gccn": ("posts", {"model": "gccn"}),
    "hcig_tuned": ("posts", {"model": "hcig", "profile": "paper"}),
    "fusion": ("posts", {"model": "mvp4_iwccs"}),
    "fusion_bias_off": ("posts", {"model": "mvp4_iwccs-bias_off"}),
    "dgp": ("posts", {"model": "dgp"}),
    "multitask": ("posts", {"model": "multitask", "label": ["label", "topic"]}),
    "video": ("videos", {"model": "video"}),
    "stack_review": ("posts", {"model": "best", "review": 0.4}),
    "stack_multiclass": ("posts", {"model": "best", "label": "topic"}),
    "wide_probe": ("posts", {"model": "best-linear_probe"}),
}


def save_whisper(directory):
    vocabulary = {token: index for index, token in enumerate(sorted(ByteLevel.alphabet()))}
    tokenizer = transformers.WhisperTokenizer(vocab=vocabulary, merges=[])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|startoftranscript|>", "<|notimestamps|>"]})
    transformers.WhisperProcessor(transformers.WhisperFeatureExtractor(), tokenizer).save_pretrained(
        directory
    )
    token_ids = {
        "decoder_start_token_id": tokenizer.convert_tokens_to_ids("<|startoftranscript|>"),
        **dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], tokenizer.eos_token_id),
    }
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}
    config = transformers.WhisperConfig(
        vocab_size=len(tokenizer),
        d_model=8,
        init_std=0.5,
        begin_suppress_tokens=None,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        **token_ids,
    )
    model = transformers.WhisperForConditionalGeneration(config)
    # Only letters are generated, so that a transcript is printable and never empty.
    suppressed = [
        i for token, i in tokenizer.get_vocab().items() if not (token.isascii() and token.isalpha())
    ]
    model.generation_config = transformers.GenerationConfig(
        no_timestamps_token_id=tokenizer.convert_tokens_to_ids("<|notimestamps|>"),
        is_multilingual=False,
        suppress_tokens=sorted(suppressed),
        **token_ids,
    )
    model.half().save_pretrained(directory)


def save_encoders(directory):
    """Return the settings that select these encoders. They are smaller than those of the other tests."""
    text, image = tiny.save_text(directory / "roberta"), directory / "vit"
    sizes = TRANSFORMER_SIZES | {"initializer_range": 0.3}
    config = transformers.RobertaConfig.from_pretrained(text, **sizes)
    transformers.RobertaModel(config, add_pooling_layer=False).half().save_pretrained(text)
    config = transformers.ViTConfig(image_size=IMAGE_SIZE, patch_size=4, **sizes)
    transformers.ViTModel(config, add_pooling_layer=False).half().save_pretrained(image)
    transformers.ViTImageProcessor(size={"height": IMAGE_SIZE, "width": IMAGE_SIZE}).save_pretrained(image)
    tiny.save_detector(directory / "detr")
    save_whisper(directory / "whisper")
    image_groups = ("image", "baseline_image", "ladder_image", "best_image")
    text_groups = ("text", "baseline_text", "ladder_text", "dgp_text", "multilingual_text", "best_text")
    schedule = ("epochs=10", "patience=10", "monitor=log_loss", "batch_size=16", "accumulate=1")
    schedule += ("head_lr=1e-2", "encoder_lr=1e-2", "feature_dropout=0")
    return [
        *(f"{group}.name={text}" for group in text_groups),
        *(f"{group}.{value}" for group in image_groups for value in (f"name={image}", f"size={IMAGE_SIZE}")),
        *(f"{group}.width=8" for group in ("pooled", "gccn", "hcig", "ladder", "dgp", "multitask", "video")),
        *(f"{group}.{value}" for group in tiny.SCHEDULES for value in schedule),
        *("image.grid=2", "ladder_image.grid=2", "ladder_text.rank=2", "ladder_image.rank=2"),
        *(f"objects.name={directory / 'detr'}", "objects.size=32", "objects.count=4", "ocr.run=false"),
        *("ladder.hidden=32", "clips.frames=2", f"speech.name={directory / 'whisper'}"),
    ]


def generate_text(random, class_index, word_count):
    return " ".join(random.permutation([*random.choice(WORDS, word_count), CLASS_WORDS[class_index]]))


def write_training_table(directory, row_count=120):
    """Return the path of a table with official splits, in which one image is missing."""
    random = np.random.default_rng(0)
    topics = random.integers(3, size=row_count)
    is_rude = (topics == 0) ^ (random.random(row_count) < 0.15)
    frame = pd.DataFrame(
        {
            "id": [f"p{index}" for index in range(row_count)],
            "text": [generate_text(random, topic, random.integers(4, 10)) for topic in topics],
            "image": [f"{index}.png" for index in range(row_count)],
            "ocr": random.choice(["", "night market", "red badge"], row_count),
            "label": np.where(is_rude, "rude", "fine"),
            "topic": np.array(["sky", "work", "water"])[topics],
            "split": np.resize(["train", "train", "train", "val", "test"], row_count),
        }
    )
    frame.loc[is_rude, "text"] += "!"
    directory.mkdir()
    for index, name in enumerate(frame["image"][1:]):
        releases.picture(index, IMAGE_SIZE).save(directory / name)
    frame.to_csv(directory / "posts.csv", index=False)
    return directory / "posts.csv"


def write_inputs(directory):
    """Write the posts to score. One text exceeds every `max_tokens`, and one video needs a transcript."""
    random = np.random.default_rng(1)
    texts = [generate_text(random, index % 3, 6) for index in range(5)]
    texts[1] += " Muslim woman!"
    texts += [generate_text(random, 1, 130) + " kite" * 100, ""]
    frame = pd.DataFrame({"id": [f"n{index}" for index in range(len(texts))], "text": texts})
    frame["ocr"] = ["", "night market", "", "red badge", "", "", ""]
    frame["image"], frame["video"] = frame["id"] + ".png", frame["id"] + ".mp4"
    directory.mkdir(parents=True)
    for index, row in frame.iterrows():
        releases.picture(1000 + index, 24).save(directory / row["image"])
        seconds = 0.3 if row["text"] else 1.0
        clips.write(directory / row["video"], seconds, hertz=(300, 2000, 900)[index % 3], seed=index)
    frame.drop(columns="video").to_csv(directory / "posts.csv", index=False)
    frame[["id", "text", "video"]].to_csv(directory / "videos.csv", index=False)


def write_models(output_directory, tables, settings):
    (output_directory / "expected").mkdir()
    for name, (table, arguments) in MODELS.items():
        arguments = {"profile": "cpu", "settings": settings} | arguments
        model = incongruity.train(tables[table], output_directory / "models" / name, **arguments)
        predictions = model.predict(output_directory / "inputs" / f"{table}.csv")
        predictions.to_csv(output_directory / "expected" / f"{name}.predictions.csv", index=False)
        model.scores().to_csv(output_directory / "expected" / f"{name}.scores.csv", float_format="%.10g")
        weights = model.folder / "weights.safetensors"
        if weights.stat().st_size > 2**20:  # the stack's hashed n-gram weights are almost all zeros
            weights.with_suffix(".safetensors.gz").write_bytes(gzip.compress(weights.read_bytes(), mtime=0))
            weights.unlink()


def write_study(output_directory, table, settings, temporary_directory):
    study = incongruity.Study("cpu", table, temporary_directory / "study", settings)
    study.evaluate(["majority", "tfidf", "late_fusion"])
    study.write_ledgers()
    parquets = study.current_parquets()
    Summary(study.out, parquets, study.label).write()
    write_manifest(study.out, list(study.corpora), provenance(study, parquets, {}))
    shutil.copytree(study.out, output_directory)
    for path in output_directory.rglob("run.json"):  # it names each local encoder by its absolute path
        path.write_text(path.read_text().replace(f"{temporary_directory}/", ""))


def generate_fixtures(output_directory):
    assert FORMAT_VERSION == 1, "PYTHONPATH must select commit ec32b55"
    torch.manual_seed(0)
    with TemporaryDirectory() as name:
        temporary_directory = Path(name).resolve()
        os.environ.update(INCONGRUITY_FLOAT32="1", INCONGRUITY_CACHE=str(temporary_directory / "cache"))
        settings = save_encoders(temporary_directory / "encoders")
        tables = {
            "posts": write_training_table(temporary_directory / "posts"),
            "videos": clips.table(temporary_directory / "videos"),
        }
        write_inputs(output_directory / "inputs")
        write_models(output_directory, tables, settings)
        write_study(output_directory / "study", tables["posts"], settings, temporary_directory)
        # The audit's table is kept, and has no image column, so that its files need not be kept too.
        frame = pd.read_csv(tables["posts"])[["id", "text", "label", "split"]]
        frame.loc[frame["label"] == "rude", "text"] += "  "
        frame.loc[0, "label"], frame.loc[4, "text"] = "", frame.at[1, "text"]
        frame.to_csv(output_directory / "inputs" / "audited.csv", index=False)
        report = incongruity.audit(output_directory / "inputs" / "audited.csv").to_dict()
        (output_directory / "audit.json").write_text(json.dumps(report, indent=1) + "\n")
    for lock in list(output_directory.rglob("*.lock")):
        lock.unlink()


if __name__ == "__main__":
    generate_fixtures(Path(sys.argv[1]).resolve())
