"""Loading the encoders of unfinished runs before any training, so that a bad one fails at the start."""

from collections.abc import Iterable

import numpy as np

from incongruity.data.corpus import Corpus
from incongruity.encoders.base import EncoderConfig
from incongruity.encoders.cache import encoder_key
from incongruity.encoders.pretrained import loading
from incongruity.encoders.words import WordsConfig
from incongruity.storage import memoised
from incongruity.study.passes import plainest
from incongruity.training.runs import Run


def require_loadable_encoders(runs: Iterable[Run]) -> None:
    """Raise `EncoderError` unless every pretrained model of `runs` and of their earlier stages loads."""
    encoders: dict[EncoderConfig, None] = {}
    extractors: dict[tuple[WordsConfig, str], Corpus] = {}
    for last_stage in runs:
        run: Run | None = last_stage
        while run is not None:
            encoders |= dict.fromkeys(map(plainest, run.recipe.encoders.values()))
            if run.recipe.words:
                extractors[run.recipe.words, run.corpus.name] = run.corpus
            run = run.start
    for config in encoders:
        _check_encoder(config)
    for (extractor, _), corpus in extractors.items():
        _check_text_extractor(extractor, corpus)


def _check_encoder(config: EncoderConfig) -> None:
    """A success is cached under the encoder's files, settings and code, so each version is loaded once."""

    def run_forward_pass() -> dict[str, np.ndarray]:
        with loading(config.name):
            return {"width": np.array(config.load().eval().measure_width())}

    memoised("encoder_checks", encoder_key(config), run_forward_pass)


def _check_text_extractor(config: WordsConfig, corpus: Corpus) -> None:
    """OCR and speech models load on first use, so read one file for each language. The result is cached."""
    hints = config.hints(corpus.table, corpus.printed)
    index_by_hint = {hint: index for index, hint in enumerate(hints) if hint is not None}
    if index_by_hint:
        config.complete(corpus.table.iloc[list(index_by_hint.values())], corpus.printed)
