"""All the settings of one model: its head, its encoders, its schedule, and the stage that it starts from."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from incongruity.data.corpus import Corpus
from incongruity.encoders.base import EncoderConfig
from incongruity.encoders.cues import CueConfig
from incongruity.encoders.image import ImageConfig
from incongruity.encoders.lora import LoraConfig
from incongruity.encoders.text import TextConfig
from incongruity.encoders.words import WordsConfig
from incongruity.errors import SettingError
from incongruity.models.classical import ClassicalConfig, TfidfConfig
from incongruity.models.head import HeadConfig, Rate

Monitor = Literal["macro_f1", "roc_auc", "log_loss"]


@dataclass(frozen=True)
class Schedule:
    """AdamW, whose rate rises linearly over the `warmup` share of the steps and then may `fall` to 0.

    A step takes `accumulate` batches. Training stops after `patience` epochs without a better `monitor`
    on the validation rows, and the best epoch's weights are kept. `precision="auto"` is float32 on a CPU
    and mixed on a GPU. `feature_dropout` drops a frozen encoder's channels, the same ones across a post.
    With `every_task`, the monitor is the mean over a model's tasks.
    Biases, norms and scalars have no weight decay unless `decay_all`.
    """

    epochs: PositiveInt = 10
    patience: PositiveInt = 3
    monitor: Monitor = "macro_f1"
    batch_size: PositiveInt = 6
    accumulate: PositiveInt = 1
    head_lr: PositiveFloat = 1e-4
    encoder_lr: PositiveFloat = 2e-5
    weight_decay: NonNegativeFloat = 0.01
    decay_all: bool = False
    warmup: Rate = 0.1
    fall: Literal["linear", "cosine", "steady"] = "linear"
    max_grad_norm: PositiveFloat | None = 1.0
    feature_dropout: Rate = 0.0
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    every_task: bool = False


@dataclass(frozen=True)
class Recipe:
    """`extra_tasks` get a head each, in a corpus that has them. `start` is the stage before this one.

    `image` encodes a picture, its objects or a clip's frames. `words` complete the text from the same file.
    With `switched_off`, nothing is trained: it is `start` itself, with that part of its head silenced.
    A `transfer` takes the whole of `start`, its "source", from another task, and is "direct" or "tuned".
    """

    name: str
    model: HeadConfig | ClassicalConfig
    text: TextConfig | None = None
    image: ImageConfig | None = None
    schedule: Schedule | None = None  # of a head; a classical model has none
    cues: CueConfig | None = None
    extra_tasks: tuple[str, ...] = ()
    start: Recipe | None = None
    switched_off: str | None = None
    raw_spacing: bool = False  # to show what a spacing leak is worth, and for nothing else
    words: WordsConfig | None = None
    sound: bool = False
    oversample: bool = False
    transfer: Literal["source", "direct", "tuned"] | None = None

    def __post_init__(self) -> None:
        """An adapter that is fed other input than it learnt from gives scores that look fine, and are not."""
        for name, config in self.encoders.items() if self.start else ():
            assert self.start is not None
            trained = self.start.encoders.get(name)
            if trained is None and isinstance(config, LoraConfig) and not config.tuned:
                raise SettingError(f"{self.name} freezes a {name} adapter, and {self.start.name} has none.")
            for field, value in vars(replace(trained, tuned=config.tuned)).items() if trained else ():
                if getattr(config, field, None) != value:
                    raise SettingError(
                        f"{self.name} would feed the {name} encoder of {self.start.name} with {field}="
                        f"{getattr(config, field, None)}, and it was trained with {field}={value}. "
                        "Train every stage with the same preprocessing."
                    )

    @property
    def encoders(self) -> dict[str, EncoderConfig]:
        return {name: config for name, config in (("text", self.text), ("image", self.image)) if config}

    @property
    def reads(self) -> list[str]:
        """The columns of the corpus table that its predictions depend on."""
        if isinstance(self.model, TfidfConfig):
            return ["text"]
        sources: list[EncoderConfig | WordsConfig] = [*self.encoders.values(), *filter(None, [self.words])]
        return list(dict.fromkeys([each.column for each in sources] + ["video"] * self.sound))

    @property
    def trains(self) -> bool:
        return not self.switched_off and self.transfer != "direct"

    @property
    def family(self) -> str:
        """The model that it is, or is a variant of."""
        return self.name.partition("-")[0]

    @property
    def is_ablation(self) -> bool:
        return "-" in self.name

    def tasks(self, corpus: Corpus, task: str) -> list[str]:
        return [task, *(each for each in self.extra_tasks if each in corpus.tasks and each != task)]

    def switch_off(self, term: str, name: str | None = None) -> Recipe:
        """This model as trained, scored with the part of its head called `term` giving zeros."""
        if not isinstance(self.model, HeadConfig):
            raise SettingError(f"{self.name} is no neural model, so it has no term to switch off.")
        return replace(self, name=name or f"{self.name}-{term}_off", start=self, switched_off=term)
