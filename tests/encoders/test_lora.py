from dataclasses import replace

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from incongruity.encoders import precision
from incongruity.encoders.cache import encoder_key
from incongruity.encoders.lora import LoraImageConfig, LoraTextConfig
from incongruity.errors import EncoderError

TEXTS = ["A baker found a red kite by day", "", "A sailor"]


@pytest.fixture(params=["roberta", "clip", "vit"])
def tower(request, encoders, small_corpus):
    if request.param == "roberta":
        return LoraTextConfig(encoders.text, tuned=True, rank=4, precision="float32"), TEXTS
    name = encoders.clip if request.param == "clip" else encoders.image
    config = LoraImageConfig(name, tuned=True, size=32, rank=4, precision="float32")
    return config, small_corpus.table["image"][:3].tolist()


def trained(config):
    encoder = config.load()
    torch.manual_seed(0)
    for weight in encoder.adapter.values():
        torch.nn.init.normal_(weight, std=0.3)
    return encoder


def seen(states):
    return states.hidden[states.present]


@pytest.mark.parametrize("layers", [None, 1])
def test_lora_reaches_the_query_and_value_of_each_adapted_layer_and_nothing_else(tower, layers):
    config, items = tower
    encoder = trained(replace(config, layers=layers))
    output = seen(encoder(*encoder.prepare(items)))
    (output * torch.randn_like(output)).sum().backward()
    moved = [name for name, weight in encoder.base.named_parameters() if weight.grad is not None]
    assert len(moved) == 4 * (layers or 2) and all("lora_" in name for name in moved)
    assert {name[0] for name in encoder.adapter} == ({"1"} if layers else {"0", "1"})
    assert all(weight.grad.abs().max() > 1e-6 for weight in encoder.adapter.values())


def test_the_top_layers_on_cached_states_equal_the_whole_network(tower):
    config, items = tower
    cut, whole = trained(replace(config, layers=1)), config.load()
    whole.adapter.load_state_dict(cut.adapter.state_dict(), strict=False)
    inputs = whole.prepare(items)
    torch.testing.assert_close(
        seen(cut.upper(cut.lower(*inputs))), seen(whole(*inputs)), atol=1e-5, rtol=1e-4
    )
    assert not torch.allclose(seen(config.load()(*inputs)), seen(whole(*inputs)), atol=1e-3)


def test_the_class_token_alone_gives_the_same_gradients_for_less_work(encoders):
    config = LoraTextConfig(encoders.text, tuned=True, rank=4, layers=2, precision="float32")
    whole, narrow = trained(config), config.load(summary_only=True)
    narrow.adapter.load_state_dict(whole.adapter.state_dict())
    found, work = [], []
    for encoder in (whole, narrow):
        with FlopCounterMode(display=False) as counter:
            summary = encoder(*encoder.prepare(TEXTS)).summary
        found.append([summary, *torch.autograd.grad(summary[:, 0].sum(), [*encoder.adapter.values()])])
        work.append(counter.get_total_flops())
    torch.testing.assert_close(*found)
    assert work[1] < 0.85 * work[0] and narrow(*narrow.prepare(TEXTS)).hidden.shape[1] == 1


def test_a_study_can_be_held_to_float32_on_a_processor_with_bfloat16(encoders, monkeypatch):
    config, keys = LoraTextConfig(encoders.text, rank=4), []
    for native, held in ((False, ""), (True, "1"), (True, "")):
        monkeypatch.setattr(precision, "native_bfloat16", lambda native=native: native)
        monkeypatch.setenv("INCONGRUITY_FLOAT32", held)
        keys.append(encoder_key(config))
    assert keys[0] == keys[1] != keys[2]


def test_bfloat16_stays_close_and_keeps_the_adapter_in_float32(tower):
    config, items = tower
    exact, fast = (trained(replace(config, layers=1, precision=each)) for each in ("float32", "bfloat16"))
    expected, found = (seen(each(*each.prepare(items))) for each in (exact, fast))
    assert 0 < (found - expected).norm() / expected.norm() < 0.05
    assert {found.dtype, *(weight.dtype for weight in fast.adapter.values())} == {torch.float32}


@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_clip_and_siglip_give_their_own_image_features(family, encoders, small_corpus):
    from transformers import AutoModel

    name = getattr(encoders, family)
    encoder = LoraImageConfig(name, size=32, rank=4, precision="float32").load()
    (pixels,) = encoder.prepare(small_corpus.table["image"][:2].tolist())
    expected = AutoModel.from_pretrained(name).get_image_features(encoder.base.normalise(pixels))
    torch.testing.assert_close(encoder(pixels).summary, expected.pooler_output)


def test_an_encoder_that_lora_cannot_reach_is_refused(encoders):
    with pytest.raises(EncoderError, match="LoRA needs a transformer"):
        LoraImageConfig(encoders.resnet, size=32, rank=4).load()
