"""Invented memes, and random-weight encoders of the `paper` profile's sizes: for timing with no download.

    python benchmarks/stand_ins.py FOLDER [--posts 600]

Writes FOLDER/posts.csv and FOLDER/settings.txt, which has one `--set` a line. Scores on these mean nothing.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import transformers as hf
from PIL import Image
from side_by_side import options
from tokenizers import ByteLevelBPETokenizer

WORDS = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefghij"), (500, 5))]
GROUPS = {
    "roberta": ("text", "baseline_text", "ladder_text", "dgp_text", "multilingual_text", "best_text"),
    "vit": ("image",),
    "resnet": ("baseline_image",),
    "clip": ("ladder_image",),
    "detr": ("objects",),
    "siglip": ("best_image",),
}


def write_posts(folder: Path, count: int, pixels: tuple[int, int] = (600, 500)) -> Path:
    """Texts of about 20 words, as MultiBully's are. A picture's tint makes its patches alike."""
    rng = np.random.default_rng(0)
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame({"image": [f"pictures/{number}.jpg" for number in range(count)]})
    table["text"] = [" ".join(rng.choice(WORDS, 4 + n)) for n in rng.geometric(1 / 16, count)]
    table["label"], table["sarcasm"] = rng.integers(2, size=(2, count))
    for name in table["image"]:
        coarse = (rng.integers(0, 176, 3) + rng.integers(0, 80, (24, 24, 3))).astype(np.uint8)
        Image.fromarray(coarse).resize(pixels, Image.Resampling.BICUBIC).save(folder / name, quality=90)
    table.to_csv(folder / "posts.csv", index=False)
    return folder / "posts.csv"


def write_tokenizer(folder: Path) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    learner = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learner.train_from_iterator([" ".join(WORDS)] * 2, special_tokens=special, show_progress=False)
    learner.save_model(str(folder))
    return hf.RobertaTokenizer.from_pretrained(folder)


def write_encoders(folder: Path) -> list[str]:
    """The settings that name them. RoBERTa-base stands in for every text encoder."""
    parts: dict[str, tuple[Any, Any]] = {
        "roberta": (hf.RobertaModel(hf.RobertaConfig()), write_tokenizer(folder / "roberta")),
        "vit": (hf.ViTModel(hf.ViTConfig()), hf.ViTImageProcessor()),
        "resnet": (hf.ResNetModel(hf.ResNetConfig()), hf.ViTImageProcessor()),
        "clip": (hf.CLIPModel(hf.CLIPConfig(vision_config={"patch_size": 16})), hf.CLIPImageProcessor()),
        "siglip": (hf.SiglipModel(hf.SiglipConfig()), hf.SiglipImageProcessor()),
        "detr": (
            hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=hf.ResNetConfig(), num_labels=91)),
            hf.DetrImageProcessor(),
        ),
    }
    for name, both in parts.items():
        for part in both:
            part.save_pretrained(folder / name)
    named = [f"{group}.name={folder.resolve() / name}" for name, groups in GROUPS.items() for group in groups]
    return [*named, "ocr.run=false", "objects.min_score=0"]  # a random detector is sure of nothing


if __name__ == "__main__":
    parser = options(__doc__, posts=600)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    write_posts(arguments.folder, arguments.posts)
    settings = write_encoders(arguments.folder / "encoders")
    (arguments.folder / "settings.txt").write_text("".join(f"--set={each}\n" for each in settings))
