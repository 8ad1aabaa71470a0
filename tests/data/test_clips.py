import tracemalloc
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from incongruity import read_dataset
from incongruity.data import clip_cache, spectrogram
from incongruity.data.clip_cache import try_clip
from incongruity.data.clips import FRAMES, read_clip
from support import clips

SILENCE = np.float16(np.log(spectrogram.FLOOR))


def shares(clip):
    return clip.frames()[:, 112, 112].mean(1) / 255


@pytest.mark.parametrize(
    ("name", "seconds", "options"),
    [
        ("a.mp4", 2, None),
        ("a.MOV", 2, None),
        ("a.webm", 2, None),
        ("recorded.webm", 2, {"live": "1"}),  # as a browser writes it, with no length and no index
        ("a.ts", 8, None),
        ("late.webm", 2, {"output_ts_offset": "3000"}),
        ("long.mp4", 64, None),
        ("long.webm", 64, {"live": "1"}),
    ],
)
def test_frames_are_sampled_by_time_and_the_tone_is_in_its_band(name, seconds, options, tmp_path):
    clip = read_clip(
        clips.write(tmp_path / name, seconds, hertz=1000, options=options, sound_from=seconds / 2)
    )
    assert clip.seconds == pytest.approx(seconds, abs=0.15)
    on_show = np.floor((np.arange(FRAMES) + 0.5) / FRAMES * 10 * seconds) / (10 * seconds)
    assert shares(clip) == pytest.approx(on_show, abs=0.02)
    steps = len(clip.mel)
    assert steps <= spectrogram.MAX_STEPS and clip.mel[: int(0.4 * steps)].max() < -8
    centres = 700 * (10 ** (np.linspace(0, 2840, 66)[1:-1] / 2595) - 1)
    assert centres[clip.mel[int(0.6 * steps) : int(0.9 * steps)].argmax(1)] == pytest.approx(1000, abs=40)


@pytest.mark.parametrize("rotation", [0, 90, -90, 180])
def test_a_phones_rotation_is_applied(rotation, tmp_path):
    first = read_clip(clips.write(tmp_path / "a.mov", 0.3, rotation=rotation)).frames()[0].astype(int)
    assert first[20, 20] == pytest.approx([255, 0, 0], abs=25)
    assert first[20, 200].max() < 25


@pytest.mark.parametrize("hertz", [0, None])
@pytest.mark.parametrize("seconds", [0.1, 0.5])
def test_a_silent_clip_and_one_of_a_single_frame_are_read(hertz, seconds, tmp_path):
    clip = read_clip(clips.write(tmp_path / "a.mp4", seconds, hertz=hertz))
    assert clip.frames(4, 32).shape == (4, 32, 32, 3) and len(clip.mel) and (clip.mel == SILENCE).all()


def test_a_webm_that_is_damaged_in_the_middle_is_refused(tmp_path):
    content = bytearray(clips.write(tmp_path / "a.webm", 8).read_bytes())
    content[len(content) // 2 : len(content) // 2 + 3000] = np.random.default_rng(0).bytes(3000)
    (tmp_path / "a.webm").write_bytes(content)
    assert try_clip(str(tmp_path / "a.webm")) == "video has a gap"


def test_the_spectrogram_equals_that_of_transformers():
    from transformers import audio_utils

    samples = np.random.default_rng(0).normal(0, 0.1, 8000)
    filters = audio_utils.mel_filter_bank(201, 64, 0, 8000, 16_000, mel_scale="htk")
    window = audio_utils.window_function(400, "hann")
    power = audio_utils.spectrogram(samples, window, 400, 160, power=2, center=False, mel_filters=filters).T
    assert spectrogram.log_mel(samples)[: len(power)] == pytest.approx(np.log(power + 1e-6), abs=1e-3)


def test_memory_does_not_grow_with_a_clips_length(tmp_path):
    peaks = []
    for seconds in (65, 400):
        path = clips.write(tmp_path / f"{seconds}.mov", seconds, fps=1)
        tracemalloc.start()
        read_clip(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.05 * peaks[0]


@pytest.mark.parametrize(("name", "options"), [("a.mp4", None), ("a.webm", {"live": "1"})])
def test_a_clip_past_the_limit_is_refused_before_any_decoding(name, options, tmp_path):
    path = clips.write(tmp_path / name, 1300, fps=0.1, hertz=None, options=options)
    with patch("incongruity.data.clips._frames_at", side_effect=AssertionError):
        assert try_clip(str(path)) == "video longer than 20 minutes"


def test_bad_clips_are_counted_copies_are_grouped_and_each_is_decoded_once(tmp_path, empty_cache):
    whole = clips.write(
        tmp_path / "whole.mp4", 4, sound_from=2, options={"movflags": "faststart"}
    ).read_bytes()
    clips.write(tmp_path / "copy.webm", 4, sound_from=2)
    clips.write(tmp_path / "dubbed.mp4", 4)
    (tmp_path / "same.mp4").write_bytes(whole)
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "page.mp4").write_text("<html>")
    (tmp_path / "list.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nwhole.mp4\n#EXT-X-ENDLIST\n"
    )
    (tmp_path / "empty.mp4").write_bytes(b"")
    names = sorted([*(path.name for path in tmp_path.glob("*.*")), "gone.mp4"])
    pd.DataFrame({"id": names, "video": names, "label": np.arange(len(names)) % 2}).to_csv(tmp_path / "a.csv")

    with patch.object(clip_cache, "read_clip", wraps=read_clip) as decoding:
        corpus = read_dataset(tmp_path / "a.csv")
        read_dataset(tmp_path / "a.csv")
        clip_cache.cached_clip(str(tmp_path / "whole.mp4"))
    assert decoding.call_count == 6
    assert dict(corpus.ledger[["id", "reason"]].to_numpy()) == {
        "cut.mp4": "video cut short",
        "empty.mp4": "video file empty",
        "gone.mp4": "video missing",
        "list.m3u8": "video unreadable",
        "page.mp4": "video unreadable",
    }
    groups = dict(corpus.table[["id", "group"]].to_numpy())
    assert groups == dict.fromkeys(["copy.webm", "same.mp4", "whole.mp4"], "copy.webm") | {
        "dubbed.mp4": "dubbed.mp4"
    }
