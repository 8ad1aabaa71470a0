"""Whisper's transcript, for a clip that has no caption."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveInt
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from incongruity.data.clips import sound
from incongruity.data.spectrogram import RATE
from incongruity.encoders.pretrained import files_digest, load_model, loading, locate
from incongruity.encoders.words import Read, WordsConfig
from incongruity.fingerprint import code_digest, digest, versions

SILENT = 1e-3  # the peak below which a stretch is skipped, since Whisper finds words in silence
PROMPT_TOKENS = 4  # start, language, task and no-timestamps, which take positions of the decoder
MIN_TOKEN_LIMIT = 8
MIN_LOOP_REPEATS, MIN_LOOP_TOKENS = 3, 96
MIN_SPLIT_SECONDS = 7  # shorter audio fits in the decoder's 448 positions at 64 tokens a second
PAUSE_SAMPLES = RATE // 10


@dataclass(frozen=True)
class SpeechConfig(WordsConfig):
    """The transcript stops at the first 30-second segment past `max_characters`, if that is not None.

    `max_tokens_per_second` bounds decoding. With `detect_loops`, decoding also stops when the transcript
    repeats itself, and the repeats are removed. The defaults are those of a saved model that has no such
    fields; the profiles set values that suit every script.
    """

    name: str = "openai/whisper-small"
    max_characters: PositiveInt | None = 3000
    max_tokens_per_second: PositiveInt = 8
    detect_loops: bool = False

    column: ClassVar[str] = "video"

    def key(self, hint: str) -> str:
        settings = asdict(self) | {"name": files_digest(self.name)}
        return digest(settings, code_digest(__name__), versions("av", "transformers"))

    def load(self) -> Read:
        whisper = cache(self._whisper)

        def transcribe(path: str, hint: str) -> str:
            words = ""
            for samples in sound(path):
                if has_sound(samples):
                    words += " " + _transcribe(self, *whisper(), samples)
                if self.max_characters is not None and len(words) > self.max_characters:
                    break
            return words

        return transcribe

    def hints(self, table: pd.DataFrame, printed: bool) -> Sequence[str | None]:
        return [None if text else "" for text in table["text"]]

    def join(self, table: pd.DataFrame, readings: Sequence[str]) -> list[str]:
        return [text or heard for text, heard in zip(table["text"], readings, strict=True)]

    def _whisper(self) -> tuple[Any, Any]:
        from transformers import WhisperProcessor

        model = load_model(self.name, "AutoModelForSpeechSeq2Seq")
        with loading(self.name):
            processor = WhisperProcessor.from_pretrained(locate(self.name))
        return processor, model.to("cuda" if torch.cuda.is_available() else "cpu")


def _transcribe(config: SpeechConfig, processor: Any, model: Any, samples: np.ndarray) -> str:
    """Return the transcript of at most 30 seconds of `samples`.

    Audio whose transcript fills the decoder or loops is split in two, and each part is transcribed alone.
    """
    decoder_limit = model.config.max_target_positions - PROMPT_TOKENS
    token_limit = min(MIN_TOKEN_LIMIT + config.max_tokens_per_second * len(samples) // RATE, decoder_limit)
    tokens = _generate_tokens(processor, model, samples, token_limit, config.detect_loops)
    loop_start = find_loop_start(tokens) if config.detect_loops else None
    if (len(tokens) >= decoder_limit or loop_start is not None) and len(samples) > MIN_SPLIT_SECONDS * RATE:
        parts = np.split(samples, [find_pause(samples)])
        return " ".join(_transcribe(config, processor, model, part) for part in parts if has_sound(part))
    return str(processor.decode(tokens[:loop_start], skip_special_tokens=True))


@torch.inference_mode()
def _generate_tokens(
    processor: Any, model: Any, samples: np.ndarray, token_limit: int, detect_loops: bool
) -> list[int]:
    """Return the transcript's tokens, in the spoken language, which Whisper detects."""
    from transformers import StoppingCriteriaList

    def is_looping(input_ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
        return torch.tensor([find_loop_start(input_ids[0].tolist()) is not None], device=input_ids.device)

    features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    task = {"task": "transcribe"} if getattr(model.generation_config, "is_multilingual", False) else {}
    tokens = model.generate(
        # Encoded here, or language detection would run the encoder a second time.
        encoder_outputs=model.get_encoder()(features.to(model.device)),
        max_new_tokens=token_limit,
        stopping_criteria=StoppingCriteriaList([is_looping] if detect_loops else []),
        **task,
    )
    return tokens[0].tolist()


def find_loop_start(tokens: list[int]) -> int | None:
    """Return the index at which `tokens` starts to repeat a sequence until its end, or None if it does not.

    A loop is at least `MIN_LOOP_REPEATS` copies of the sequence that span at least `MIN_LOOP_TOKENS` tokens.
    """
    for period in range(1, len(tokens) // MIN_LOOP_REPEATS + 1):
        start = len(tokens)
        while start > period and tokens[start - 1] == tokens[start - 1 - period]:
            start -= 1
        if len(tokens) - start + period >= max(MIN_LOOP_REPEATS * period, MIN_LOOP_TOKENS):
            return start
    return None


def find_pause(samples: np.ndarray) -> int:
    """Return the index of the middle of the quietest `PAUSE_SAMPLES` in the central fifth of `samples`."""
    start, stop = 2 * len(samples) // 5, 3 * len(samples) // 5
    energy = uniform_filter1d(np.square(samples, dtype=np.float64), PAUSE_SAMPLES)
    return start + int(energy[start:stop].argmin())


def has_sound(samples: np.ndarray) -> bool:
    """Return whether the peak of `samples` is above `SILENT`."""
    return bool(np.abs(samples).max() > SILENT)
