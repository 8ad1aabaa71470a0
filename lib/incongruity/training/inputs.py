"""What is computed from a corpus once, before any run: states, boxes, spectrograms and completed texts."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch

from incongruity.data.clip_cache import cached_clip
from incongruity.data.corpus import Corpus
from incongruity.encoders.base import EncoderConfig, Reader, reader
from incongruity.encoders.cache import CachedStates, Origin, StoredStates, encoder_key
from incongruity.encoders.lora import LoraConfig
from incongruity.encoders.objects import ObjectsConfig, cut_out, encode_crops, pool_boxes
from incongruity.encoders.sound import spectrograms
from incongruity.encoders.states import States
from incongruity.encoders.words import WordsConfig
from incongruity.fingerprint import code_digest


@lru_cache(maxsize=4)
def with_words(words: WordsConfig | None, corpus: Corpus) -> Corpus:
    """With each text as the model reads it."""
    if words is None:
        return corpus
    return replace(corpus, table=corpus.table.assign(text=words.complete(corpus.table, corpus.printed)))


@lru_cache(maxsize=2)
def cached_sound(corpus: Corpus) -> StoredStates:
    clips = map(cached_clip, corpus.table["video"], corpus.table["video_digest"], strict=True)
    return spectrograms(clip.mel for clip in clips)


def cached_states(config: EncoderConfig, corpus: Corpus, device: torch.device) -> CachedStates:
    """A frozen encoder's output, or what lies below an adapter. Opened once for the runs that share it."""
    if isinstance(config, LoraConfig):
        config = below_adapter(config)
    return _open(encoder_key(config), config, corpus, device)


def below_adapter(config: LoraConfig) -> LoraConfig:
    """Neither the rank nor training matters there."""
    return replace(config, rank=1, tuned=False)


@lru_cache(maxsize=8)
def _open(key: str, config: EncoderConfig, corpus: Corpus, device: torch.device) -> CachedStates:
    if isinstance(config, ObjectsConfig):
        origin = Origin(f"-{code_digest(__name__)}", lambda: _objects(config, corpus, device))
        return CachedStates(config, corpus.table, device, origin)
    if not isinstance(config, LoraConfig):
        return CachedStates(config, corpus.table, device)

    def lower_layers() -> Reader:
        encoder = config.load().to(device)
        return reader(encoder, corpus.table[config.column], encoder.lower)

    return CachedStates(config, corpus.table, device, Origin("-lower", lower_layers))


def _objects(config: ObjectsConfig, corpus: Corpus, device: torch.device) -> Reader:
    """From the cached boxes, so that another image encoder or threshold does not detect again."""
    regions, paths = config.regions, corpus.table["image"].to_numpy(dtype=object)
    detected = regions.detector and cached_states(regions.detector, corpus, device)

    def boxes(rows: np.ndarray) -> States:
        return regions.keep(detected[rows] if detected else regions.grid(len(rows)))

    if not regions.crops:
        patches = cached_states(config.picture, corpus, device)
        return Reader(lambda rows: pool_boxes(patches[rows], boxes(rows)), np.ones(len(paths)))
    encoder = config.picture.load().to(device).eval()

    def crops(rows: np.ndarray) -> States:
        return encode_crops(encoder, cut_out(paths[rows].tolist(), boxes(rows), config.size), boxes(rows))

    return Reader(crops, np.ones(len(paths)))


def is_cached(config: EncoderConfig) -> bool:
    return bool(config.layers) if isinstance(config, LoraConfig) else not config.tuned
