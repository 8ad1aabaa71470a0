"""The three profiles. A profile is settings: each of them runs the same code."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from incongruity.encoders.frames import FrameCount
from incongruity.encoders.image import ImageConfig
from incongruity.encoders.lora import LoraImageConfig, LoraTextConfig
from incongruity.encoders.objects import Regions
from incongruity.encoders.ocr import OcrConfig
from incongruity.encoders.pooled import PooledImageConfig, PooledTextConfig
from incongruity.encoders.speech import SpeechConfig
from incongruity.encoders.text import TextConfig, TokenCount
from incongruity.errors import SettingError, require_known
from incongruity.models.dgp import DGPConfig
from incongruity.models.fusion import FusionConfig
from incongruity.models.gccn import GCCNConfig
from incongruity.models.hcig import HCIGConfig
from incongruity.models.multitask import MultitaskConfig
from incongruity.models.pooled import PooledConfig
from incongruity.models.stack import StackConfig
from incongruity.models.video import VideoConfig
from incongruity.training.recipe import Schedule


@dataclass(frozen=True)
class LongText:
    """The text length of the video and multi-task models, whose sources state none.

    `max_tokens` is above a Reddit post of 40,000 characters and the transcript of a 20-minute video.
    """

    max_tokens: TokenCount = 16_384
    window_tokens: TokenCount = 128

    def apply_to[Config: TextConfig](self, config: Config) -> Config:
        """Return `config` with these limits."""
        return replace(config, max_tokens=self.max_tokens, window_tokens=self.window_tokens)


@dataclass(frozen=True)
class FallbackEncoder:
    """The text encoder that replaces `best_text` when that cannot read the script of a dataset."""

    name: str = "intfloat/multilingual-e5-base"


LONG_TEXT = LongText()
BEST_MULTILINGUAL = FallbackEncoder()
# In bfloat16, a text's score would depend a little on the other texts of its batch.
MPNET = LONG_TEXT.apply_to(PooledTextConfig("sentence-transformers/all-mpnet-base-v2", precision="float32"))
SIGLIP = PooledImageConfig("google/siglip2-base-patch16-224")
STACK = StackConfig()


@dataclass(frozen=True)
class WarmStart:
    """On the cyberbullying tweets. A `rank` or `encoder_lr` of None is MVP 1's."""

    epochs: PositiveInt = 3
    rank: PositiveInt | None = None
    encoder_lr: PositiveFloat | None = None


@dataclass(frozen=True)
class Clips:
    """`frames` of a clip are encoded. `domain` is the column that names each clip's platform."""

    frames: FrameCount = 16
    domain: str | None = None


@dataclass(frozen=True)
class Profile:
    """`text` and `image` serve the linear probe, late fusion, GCCN and HCIG; the `baseline_` encoders serve
    Text-BERT and Image-ResNet. As in the HCIG paper, these neural models share one schedule.

    The `ladder` groups are HateFusion's. `ladder_schedule` trains MVP 1, and `fusion_schedule` the rest.

    DGP's objects are encoded by `image`, frozen. The multi-task and video models use the `baseline_`
    encoders, of which the video model freezes the ResNet. The `best` groups are our own model's, which is
    the same with a GPU as without.
    """

    text: TextConfig
    image: ImageConfig
    baseline_text: TextConfig
    baseline_image: ImageConfig
    schedule: Schedule
    pooled: PooledConfig
    gccn: GCCNConfig
    hcig: HCIGConfig
    ladder_text: LoraTextConfig
    ladder_image: LoraImageConfig
    ladder: FusionConfig
    ladder_schedule: Schedule
    fusion_schedule: Schedule
    warm_start: WarmStart
    dgp_text: TextConfig
    ocr: OcrConfig
    objects: Regions
    dgp: DGPConfig
    dgp_schedule: Schedule
    multilingual_text: TextConfig
    multitask: MultitaskConfig
    multitask_schedule: Schedule
    clips: Clips
    speech: SpeechConfig
    video: VideoConfig
    video_schedule: Schedule
    best_text: PooledTextConfig = MPNET
    best_image: PooledImageConfig = SIGLIP
    best: StackConfig = STACK
    best_multilingual_text: FallbackEncoder = BEST_MULTILINGUAL
    long_text: LongText = LONG_TEXT


# Changing these would put an ablation's scores under the full model's name.
ABLATED = {
    "gccn.graph",
    "gccn.contradiction",
    "gccn.forced_edges",
    "hcig.graph",
    "hcig.levels",
    "hcig.forced_edges",
    *(f"ladder.{field}" for field in ("gated", "identity", "alpha", "centred", "branch_norm")),
    *("ladder_text.tuned", "ladder_text.lowercase", "ladder_image.tuned"),
    *("dgp.multiplicative", "dgp.branches", "dgp.generated", "video.attention"),
}

HATEFUSION = Schedule(
    epochs=5,
    patience=5,
    monitor="roc_auc",
    batch_size=16,
    accumulate=4,
    head_lr=1e-3,
    encoder_lr=3e-4,
    decay_all=True,
    fall="cosine",
    max_grad_norm=None,
)
SMALL_DATA = replace(HATEFUSION, batch_size=32, accumulate=1, max_grad_norm=1.0)
DEMO = Schedule(epochs=10, patience=2, monitor="log_loss", batch_size=32, head_lr=3e-3)
# The rate and the dropouts were chosen without test rows: see "Tuning" in docs/method.md.
FROZEN = Schedule(epochs=5, patience=2, monitor="roc_auc", batch_size=32, head_lr=3e-4, feature_dropout=0.6)
# Adam at a steady rate, which is all that the sources of DGP and of the multi-task model state.
STEADY = Schedule(
    head_lr=1e-4, encoder_lr=1e-4, weight_decay=0.0, warmup=0.0, fall="steady", monitor="log_loss"
)
# The video paper stops after 5 epochs without a lower validation loss. The rest is ours.
CLIPS = Schedule(epochs=30, patience=5, monitor="log_loss", batch_size=16)

MINILM = TextConfig("sentence-transformers/all-MiniLM-L6-v2")
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
# Whisper's tokenizer spells many scripts in bytes, so their speech has up to ten times the tokens of English.
WHISPER = SpeechConfig(max_characters=None, max_tokens_per_second=64, detect_loops=True)

PROFILES = {
    "demo": Profile(
        text=MINILM,
        image=ImageConfig("facebook/dinov2-small", size=84, grid=3),
        baseline_text=LONG_TEXT.apply_to(MINILM),
        baseline_image=ImageConfig("timm/resnet18.a1_in1k", size=96),
        schedule=DEMO,
        pooled=PooledConfig(width=64, with_mean=True),
        gccn=GCCNConfig(width=64),
        hcig=HCIGConfig(width=64),
        ladder_text=LoraTextConfig(MINILM.name, rank=32, layers=2),
        ladder_image=LoraImageConfig("facebook/dinov2-small", size=84, grid=3, rank=16, layers=2),
        ladder=FusionConfig(width=64, hidden=128),
        ladder_schedule=replace(SMALL_DATA, epochs=3, monitor="log_loss", batch_size=16, encoder_lr=5e-4),
        fusion_schedule=replace(SMALL_DATA, epochs=7, monitor="log_loss", batch_size=16, encoder_lr=1e-4),
        warm_start=WarmStart(),
        dgp_text=MINILM,
        ocr=OcrConfig(run=False),
        objects=Regions(None, count=4, crops=False),
        dgp=DGPConfig(width=32, heads=4),
        dgp_schedule=replace(DEMO, epochs=6),
        multilingual_text=TextConfig(MULTILINGUAL_MINILM),
        multitask=MultitaskConfig(width=128, with_mean=True),
        multitask_schedule=replace(DEMO, epochs=20, patience=4, every_task=True),
        clips=Clips(frames=2),
        speech=replace(WHISPER, name="openai/whisper-tiny"),
        video=VideoConfig(width=64, with_mean=True),
        video_schedule=replace(CLIPS, epochs=20, head_lr=3e-3, feature_dropout=0.5),
        best_text=LONG_TEXT.apply_to(PooledTextConfig(MINILM.name, precision="float32")),
        best_multilingual_text=FallbackEncoder(MULTILINGUAL_MINILM),
        best_image=PooledImageConfig("facebook/dinov2-small", size=84),
    ),
    "cpu": Profile(
        text=TextConfig("FacebookAI/roberta-base"),
        image=ImageConfig("facebook/dinov2-small", grid=7),
        baseline_text=TextConfig("google-bert/bert-base-uncased"),
        baseline_image=ImageConfig("timm/resnet50.a1_in1k"),
        schedule=FROZEN,
        pooled=PooledConfig(width=128, dropout=0.3, with_mean=True),
        gccn=GCCNConfig(width=128, dropout=0.3),
        hcig=HCIGConfig(width=128, dropout=0.3),
        ladder_text=LoraTextConfig("FacebookAI/roberta-base", max_tokens=128, rank=32, layers=2),
        ladder_image=LoraImageConfig("facebook/dinov2-small", grid=7, rank=16, layers=2),
        ladder=FusionConfig(width=128, hidden=128),
        ladder_schedule=replace(SMALL_DATA, epochs=3, encoder_lr=1e-3),
        fusion_schedule=replace(SMALL_DATA, epochs=3),
        warm_start=WarmStart(epochs=1),
        dgp_text=TextConfig("FacebookAI/roberta-base"),
        ocr=OcrConfig(),
        objects=Regions(size=320, crops=False),
        dgp=DGPConfig(width=128, dropout=0.3, heads=4),
        dgp_schedule=replace(FROZEN, feature_dropout=0.3),
        multilingual_text=TextConfig(MULTILINGUAL),
        multitask=MultitaskConfig(width=256, dropout=0.3, with_mean=True),
        multitask_schedule=replace(FROZEN, head_lr=1e-3, every_task=True),
        clips=Clips(frames=8),
        speech=replace(WHISPER, name="openai/whisper-base"),
        video=VideoConfig(width=128, dropout=0.3, with_mean=True),
        video_schedule=replace(CLIPS, head_lr=1e-3, feature_dropout=0.8),
    ),
    # The defaults are table 3 of the HCIG paper. It gives no learning rate, so ours are the usual ones
    # for fine-tuning: 2e-5 for the encoders and 1e-4 for the head. The ladder's are HateFusion's.
    "paper": Profile(
        text=TextConfig("FacebookAI/roberta-base", tuned=True),
        image=ImageConfig("google/vit-base-patch16-224", tuned=True),
        baseline_text=TextConfig("google-bert/bert-base-uncased", tuned=True),
        baseline_image=ImageConfig("timm/resnet50.a1_in1k", tuned=True),
        schedule=Schedule(),
        pooled=PooledConfig(),
        gccn=GCCNConfig(),
        hcig=HCIGConfig(),
        ladder_text=LoraTextConfig("cardiffnlp/twitter-roberta-base-2022-154m", max_tokens=128, rank=32),
        ladder_image=LoraImageConfig("openai/clip-vit-base-patch16", rank=16),
        ladder=FusionConfig(),
        ladder_schedule=HATEFUSION,
        fusion_schedule=HATEFUSION,
        warm_start=WarmStart(epochs=3, rank=16, encoder_lr=1e-4),
        dgp_text=TextConfig("google-bert/bert-base-uncased", tuned=True, max_tokens=128),
        ocr=OcrConfig(),
        objects=Regions(),
        dgp=DGPConfig(),
        # The paper does not say that BERT is tuned. Ours is, at the usual rate for that.
        dgp_schedule=replace(STEADY, batch_size=32, encoder_lr=2e-5, monitor="macro_f1"),
        multilingual_text=TextConfig(MULTILINGUAL, tuned=True),
        multitask=MultitaskConfig(width=512, dropout=0.3),
        multitask_schedule=replace(STEADY, epochs=5, batch_size=16, every_task=True),
        clips=Clips(),
        speech=WHISPER,
        video=VideoConfig(width=256, dropout=0.3),
        video_schedule=CLIPS,
    ),
}


def load_profile(name: str, settings: Iterable[str] = ()) -> Profile:
    """A profile, changed by settings such as `schedule.epochs=3`."""
    require_known("profile", name, PROFILES)
    sections = asdict(PROFILES[name])
    values: dict[str, str] = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise SettingError(f"The setting {setting!r} should look like schedule.epochs=3.")
        section, _, field = key.partition(".")
        require_known("group of settings", section, sections)
        if key in ABLATED:
            raise SettingError(f"{key} is varied by the ablations, which the study runs already.")
        require_known("setting", key, (f"{section}.{known}" for known in sections[section]))
        sections[section][field] = _parse(value, field)
        values[key] = value
    # A length that is set for an encoder applies to every model that uses it.
    for key in ("long_text.max_tokens", "baseline_text.max_tokens", "multilingual_text.max_tokens"):
        if key in values:
            sections["long_text"]["max_tokens"] = values[key]
            break
    try:
        return TypeAdapter(Profile).validate_python(sections)
    except ValidationError as error:
        first = error.errors()[0]
        raise SettingError(f"Bad value for {'.'.join(map(str, first['loc']))}: {first['msg']}.") from error


def _parse(value: str, field: str) -> str | None:
    """Only what pydantic does not read from a string itself."""
    if field == "name" and (folder := Path(value).expanduser()).is_dir():
        return str(folder.resolve())
    return None if value.casefold() == "none" else value
