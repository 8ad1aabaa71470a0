"""Whisper's token limit and loop detection, with a stub whose audio samples are its own transcript."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from incongruity.data.clips import STRETCH
from incongruity.data.spectrogram import RATE
from incongruity.encoders import speech
from incongruity.encoders.speech import SpeechConfig, find_loop_start, find_pause
from incongruity.study.profiles import PROFILES

DECODER_POSITIONS, PROMPT_LENGTH = 448, 4
LOOP = -1  # from this token on, the stub repeats itself until it is stopped
REPEATED = [7001, 7002, 7003]


class StubProcessor:
    def __call__(self, samples, **_):
        return SimpleNamespace(input_features=torch.from_numpy(samples))

    def decode(self, tokens, **_):
        return " ".join(map(str, tokens))


class StubWhisper:
    """Each nonzero sample is one token."""

    config = SimpleNamespace(max_target_positions=DECODER_POSITIONS)
    generation_config, device = SimpleNamespace(is_multilingual=True), "cpu"

    def __init__(self):
        self.generated_counts = []

    def get_encoder(self):
        return lambda features: features[features != 0].long().tolist()

    def generate(self, encoder_outputs, max_new_tokens, stopping_criteria, task):
        assert PROMPT_LENGTH + max_new_tokens <= DECODER_POSITIONS
        if LOOP in encoder_outputs:
            encoder_outputs = encoder_outputs[: encoder_outputs.index(LOOP)] + REPEATED * DECODER_POSITIONS
        tokens = torch.tensor([encoder_outputs[:max_new_tokens]])
        length = next(
            (end for end in range(1, tokens.shape[1]) if stopping_criteria(tokens[:, :end], None)),
            tokens.shape[1],
        )
        self.generated_counts.append(length)
        return tokens[:, :length]


@pytest.fixture
def whisper():
    return StubWhisper()


@pytest.fixture
def transcribe(monkeypatch, whisper):
    def transcribe_tokens(tokens, seconds, config=PROFILES["cpu"].speech):
        samples = np.zeros(seconds * RATE, np.float32)
        samples[np.linspace(0, len(samples) - 1, len(tokens), dtype=int)] = tokens
        segments = np.split(samples, range(STRETCH, len(samples), STRETCH))
        monkeypatch.setattr(speech, "sound", lambda path: segments)
        monkeypatch.setattr(SpeechConfig, "_whisper", lambda self: (StubProcessor(), whisper))
        return list(map(int, config.load()("clip.mp4", "").split()))

    return transcribe_tokens


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(("tokens_per_second", "seconds"), [(15, 10), (25, 30), (45, 3), (55, 30)])
def test_speech_in_a_dense_script_is_transcribed_in_full(transcribe, profile, tokens_per_second, seconds):
    tokens = list(range(1, tokens_per_second * seconds + 1))
    assert transcribe(tokens, seconds, PROFILES[profile].speech) == tokens


def test_a_long_recording_is_transcribed_to_its_end(transcribe):
    tokens = list(range(1, 1201))  # 4,900 characters
    assert transcribe(tokens, 300) == tokens


def test_english_speech_is_decoded_once(transcribe, whisper):
    transcribe(list(range(1, 121)), 30)
    assert whisper.generated_counts == [120]


def test_a_loop_is_stopped_and_its_repeats_are_removed(transcribe, whisper):
    assert transcribe([1, 2, LOOP], 6) == [1, 2, *REPEATED]
    assert whisper.generated_counts == [2 + speech.MIN_LOOP_TOKENS]


def test_speech_after_a_loop_is_recovered(transcribe):
    later = list(range(100, 160))
    assert transcribe([1, LOOP, *range(2, 30), *later], 30)[-len(later) :] == later


def test_audio_that_always_loops_takes_few_passes(transcribe, whisper):
    transcribe([LOOP] * 100, 30)
    assert len(whisper.generated_counts) <= 15 and max(whisper.generated_counts) == speech.MIN_LOOP_TOKENS


def test_a_config_without_the_new_fields_keeps_its_token_limit(transcribe):
    assert transcribe(list(range(1, 151)), 10, SpeechConfig()) == list(range(1, 89))


@pytest.mark.parametrize("tokens", [[], [1, 2] * 10, list(range(100)) * 2, [5] * 100 + [6]])
def test_a_short_or_finished_repetition_is_no_loop(tokens):
    assert find_loop_start(tokens) is None


def test_a_long_sentence_that_repeats_is_a_loop():
    assert find_loop_start([900, *list(range(100)) * 3, 0, 1]) == 101


def test_audio_is_split_in_a_pause():
    samples = np.ones(10 * RATE, np.float32)
    samples[round(5.5 * RATE) : round(5.7 * RATE)] = 0
    assert samples[find_pause(samples)] == 0


def test_the_cache_key_depends_on_the_limits(encoders):
    assert SpeechConfig(encoders.text).key("") != SpeechConfig(encoders.text, max_characters=None).key("")
