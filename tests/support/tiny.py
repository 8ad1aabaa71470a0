"""Random-weight encoders of the real classes, small enough to tune in a test."""

from types import SimpleNamespace

import torch
from tokenizers import ByteLevelBPETokenizer

WORDS = "A baker sailor found a red blue kite badge by day night at the market near river post number"
SCHEDULES = (
    "schedule",
    "ladder_schedule",
    "fusion_schedule",
    "dgp_schedule",
    "multitask_schedule",
    "video_schedule",
)


def save_text(folder, seed=0):
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

    folder.mkdir(parents=True, exist_ok=True)
    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator(
        [WORDS] * 2, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"], show_progress=False
    )
    learner.save_model(str(folder))
    tokenizer = RobertaTokenizer.from_pretrained(folder)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    RobertaModel(RobertaConfig(vocab_size=len(tokenizer), initializer_range=0.2, **sizes)).save_pretrained(
        folder
    )
    return str(folder)


def save_detector(folder):
    from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessor, ResNetConfig

    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], out_features=["stage2"])
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sides = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    config = DetrConfig(
        backbone_config=backbone, d_model=16, num_queries=6, num_labels=3, init_std=0.3, **sides
    )
    DetrForObjectDetection(config).save_pretrained(folder)
    DetrImageProcessor().save_pretrained(folder)


def save_siglip(folder, towers):
    from transformers import SiglipConfig, SiglipImageProcessor, SiglipModel

    SiglipModel(SiglipConfig(**towers)).save_pretrained(folder)
    SiglipImageProcessor().save_pretrained(folder)


def save_encoders(folder):
    import timm
    from transformers import CLIPConfig, CLIPImageProcessor, CLIPModel, ViTConfig, ViTImageProcessor, ViTModel

    text = save_text(folder / "roberta")
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    ViTModel(ViTConfig(image_size=32, patch_size=8, initializer_range=0.2, **sizes)).save_pretrained(
        folder / "vit"
    )
    ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder / "vit")
    timm.models.save_for_hf(timm.create_model("test_resnet"), folder / "resnet", safe_serialization=True)
    towers = {"text_config": sizes, "vision_config": sizes | {"image_size": 32, "patch_size": 8}}
    CLIPModel(CLIPConfig(projection_dim=12, **towers)).save_pretrained(folder / "clip")
    CLIPImageProcessor().save_pretrained(folder / "clip")
    save_detector(folder / "detr")
    save_siglip(folder / "siglip", towers)
    pictures = {"siglip": "siglip", "detector": "detr", "image": "vit", "resnet": "resnet", "clip": "clip"}
    return SimpleNamespace(text=text, **{part: str(folder / name) for part, name in pictures.items()})


def settings(encoders):
    """Shrinks any profile to these encoders."""
    return [
        *(
            f"{part}.name={encoders.text}"
            for part in ("text", "baseline_text", "ladder_text", "dgp_text", "multilingual_text")
        ),
        f"image.name={encoders.image}",
        *(f"best_text.name={encoders.text}", f"best_image.name={encoders.siglip}", "best_image.size=32"),
        f"baseline_image.name={encoders.resnet}",
        *(f"{part}.size=32" for part in ("image", "baseline_image", "ladder_image")),
        f"ladder_image.name={encoders.clip}",
        *(f"{part}.width=16" for part in ("pooled", "gccn", "hcig", "ladder", "dgp", "multitask", "video")),
        *(f"objects.name={encoders.detector}", "objects.size=32", "objects.count=4", "ocr.run=false"),
        *("clips.frames=2", "speech.name=openai/whisper-tiny"),
        "ladder.hidden=16",
        *(f"{part}.precision=float32" for part in ("ladder_text", "ladder_image")),
        *(f"{part}.epochs=1" for part in (*SCHEDULES, "warm_start")),
        *(f"{part}.batch_size=32" for part in SCHEDULES),
    ]
