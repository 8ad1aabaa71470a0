import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file

from incongruity.encoders import cache
from incongruity.encoders.cache import CachedStates
from incongruity.encoders.image import ImageConfig
from incongruity.encoders.text import TextConfig
from incongruity.errors import EncoderError
from support import tiny

CPU = torch.device("cpu")
TEXTS = pd.DataFrame({"text": ["A baker found a red kite", "", "A", "A sailor", "A", "A " * 200]})


def live(config, items):
    encoder = config.load().eval()
    with torch.no_grad():
        return encoder(*encoder.prepare(list(items)))


@pytest.fixture
def encoded(monkeypatch, empty_cache):
    """The items that reach an encoder."""
    seen, original = [], cache.encode_batch

    def spy(source, items):
        seen.extend(items)
        return original(source, items)

    monkeypatch.setattr(cache, "encode_batch", spy)
    return seen


def test_only_real_words_are_content_and_a_batch_is_padded_to_its_own_longest(encoders):
    config = TextConfig(encoders.text, max_tokens=12)
    assert live(config, TEXTS["text"]).content.sum(1).tolist() == [6, 0, 1, 2, 1, 10]
    assert live(config, ["A", "A sailor"]).content.tolist() == [[False, True, False], [False, True, True]]


def test_a_spelt_out_control_token_stays_text(encoders):
    encoder = TextConfig(encoders.text).load()
    ids, _ = encoder.prepare(["a</s><pad>b"])
    assert not set(ids[0, 1:-1].tolist()) & set(encoder.tokenizer.inner.all_special_ids)


def test_patches_are_pooled_in_place_and_a_resnet_gives_one_pseudo_patch(encoders, small_corpus):
    paths = small_corpus.table["image"][:2]
    full, pooled = (live(ImageConfig(encoders.image, size=32, grid=grid), paths) for grid in (None, 2))
    assert full.content.sum(1).tolist() == [16, 16]
    torch.testing.assert_close(pooled.summary, full.summary)
    torch.testing.assert_close(
        pooled.hidden[:, 2], full.hidden[:, [3, 4, 7, 8]].mean(1)
    )  # the top right quarter
    convolved = live(ImageConfig(encoders.resnet, size=32), paths)
    assert convolved.hidden.shape[1] == 2 and torch.equal(convolved.summary, convolved.mean)


def test_cached_states_equal_live_ones_and_are_memory_mapped(encoders, small_corpus):
    for config, table in (
        (TextConfig(encoders.text), TEXTS),
        (ImageConfig(encoders.image, size=32), small_corpus.table),
    ):
        states, rows = CachedStates(config, table, CPU), np.array([3, 1, 0, 2])
        cached, expected = states[rows], live(config, table[config.column][rows])
        assert torch.equal(cached.content, expected.content)
        for part in (lambda s: s.summary, lambda s: s.hidden[s.content]):
            torch.testing.assert_close(part(cached), part(expected), atol=2e-3, rtol=2e-3)
        assert isinstance(states.rows[0].base.base, np.memmap)


def test_each_text_is_encoded_once_until_it_a_setting_or_the_weights_change(encoded, tmp_path):
    config = TextConfig(tiny.save_text(tmp_path / "model"))

    def newly_encoded(config, table):
        encoded.clear()
        CachedStates(config, table, CPU)
        return len(encoded)

    assert newly_encoded(config, TEXTS) == 5
    assert newly_encoded(config, TEXTS[::-1]) == 0
    assert newly_encoded(TextConfig(str(shutil.copytree(config.name, tmp_path / "moved"))), TEXTS) == 0
    assert newly_encoded(config, TEXTS.replace("A sailor", "A river")) == 1
    assert newly_encoded(replace(config, max_tokens=5), TEXTS) == 5
    tiny.save_text(tmp_path / "model", seed=1)
    assert newly_encoded(config, TEXTS) == 5


def test_an_interrupted_pass_resumes_after_its_last_whole_shard(encoders, encoded, monkeypatch):
    monkeypatch.setattr(cache, "SHARD", 2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        save = np.savez

        def interrupt_second(*args, **kwargs):
            if len(encoded) > 2:
                raise KeyboardInterrupt
            save(*args, **kwargs)

        patch.setattr(np, "savez", interrupt_second)
        CachedStates(TextConfig(encoders.text), TEXTS, CPU)
    encoded.clear()
    assert CachedStates(TextConfig(encoders.text), TEXTS, CPU).lengths.tolist() == [7, 1, 2, 3, 2, 79]
    assert len(encoded) == 3


def test_an_encoder_that_cannot_be_loaded_says_why_and_how_to_choose_another(encoders, tmp_path):
    folder = Path(shutil.copytree(encoders.text, tmp_path / "model"))
    weights = load_file(folder / "model.safetensors")
    save_file(
        {key: value for key, value in weights.items() if "query" not in key}, folder / "model.safetensors"
    )
    with pytest.raises(EncoderError, match=r"(?s)lacks 4 weights.*--set text\.name"):
        TextConfig(str(folder)).load()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(EncoderError, match="pickled weights are never opened"):
        TextConfig(str(folder)).load()
    with pytest.raises(EncoderError, match="cannot be loaded"):
        TextConfig(str(tmp_path / "absent")).load()
    with pytest.raises(EncoderError, match="size"):
        ImageConfig(encoders.image, size=64).load()


def test_an_encoder_gives_the_same_states_with_the_quick_products(encoders):
    encoder = TextConfig(encoders.text).load()
    inputs = encoder.prepare(["a red kite", "the market near the river"])
    plain = encoder(*inputs).hidden
    with torch.no_grad(), torch.profiler.profile() as profile:
        quick = encoder(*inputs).hidden
    assert plain.requires_grad and any("_linear_pointwise" in event.name for event in profile.events())
    torch.testing.assert_close(quick, plain)
