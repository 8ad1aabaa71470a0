"""A corrupt cache file is recomputed, and a full disk is reported with the path."""

import errno
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch

from incongruity import Study
from incongruity.data.control import control_corpus
from incongruity.encoders.cache import CachedStates
from incongruity.encoders.text import TextConfig
from incongruity.encoders.words import WordsConfig
from incongruity.errors import StorageError
from incongruity.storage import atomic, memoised, read_if_intact, require_writable
from support import releases, tiny

VALUES = np.random.default_rng(0).random(50_000)
CORRUPTIONS = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: content[: len(content) // 3].ljust(len(content), b"\xff"),
}


@dataclass(frozen=True)
class EchoConfig(WordsConfig):
    column = "image"

    def key(self, hint):
        return ""

    def load(self):
        return lambda path, hint: path

    def hints(self, table, printed):
        return [""] * len(table)

    def join(self, table, readings):
        return list(readings)


def extract_words(texts):
    return EchoConfig().complete(pd.DataFrame({"image": texts, "image_digest": texts}), printed=False)


@pytest.fixture(params=CORRUPTIONS)
def corrupt_file(request):
    return lambda path: path.write_bytes(CORRUPTIONS[request.param](path.read_bytes()))


@pytest.fixture
def small_disk(tmp_path):
    directory = tmp_path / "disk"
    directory.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", directory]).returncode:
        pytest.skip("mounting a tmpfs needs root")
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


def test_memoised_arrays_are_recomputed(empty_cache, corrupt_file):
    memoised("kind", "key", lambda: {"values": VALUES})
    corrupt_file(empty_cache / "kind/key.npz")
    assert np.array_equal(memoised("kind", "key", lambda: {"values": VALUES})["values"], VALUES)


@pytest.mark.parametrize("name", ["states.npy", "index.npz"])
def test_encoder_shard_is_recomputed(name, encoders, empty_cache, corrupt_file):
    def encode_texts():
        table = pd.DataFrame({"text": ["a red kite", "a blue badge by night"]})
        return np.vstack(CachedStates(TextConfig(encoders.text), table, torch.device("cpu")).rows)

    expected = encode_texts()
    corrupt_file(next(empty_cache.rglob(name)))
    assert np.array_equal(encode_texts(), expected)


def test_words_database_is_recomputed(empty_cache, corrupt_file):
    texts = [f"text {index}" for index in range(5)]
    extract_words(texts)
    corrupt_file(empty_cache / "words/image.sqlite")
    assert extract_words(texts) == texts


def test_intact_words_database_is_kept(empty_cache):
    extract_words(["text"])
    with closing(sqlite3.connect(empty_cache / "words/image.sqlite", autocommit=True)) as connection:
        connection.execute("UPDATE readings SET words = 'cached'")
    assert extract_words(["text"]) == ["cached"]


@pytest.mark.parametrize("name", ["posts.parquet", "post00003.png"])
def test_synthetic_data_is_recomputed(name, empty_cache, corrupt_file):
    sizes = {"train": 16, "val": 8, "test": 8}
    expected = control_corpus(sizes=sizes).table
    corrupt_file(next(empty_cache.rglob(name)))
    pd.testing.assert_frame_equal(control_corpus(sizes=sizes).table, expected)


def test_run_weights_are_recomputed(encoders, tmp_path, corrupt_file):
    study = Study(
        "cpu", releases.own_table(tmp_path, images=False), tmp_path / "out", tiny.settings(encoders)
    )
    run = study.runs(study.corpora["posts"], study.recipes["text_bert"])[0]
    expected = {name: weight.clone() for name, weight in run.weights(study.store).items()}
    corrupt_file(run.folder(study.store) / "weights.safetensors")
    torch.testing.assert_close(run.weights(study.store), expected)


def test_resource_error_is_not_taken_for_corruption(tmp_path):
    def fail_to_open(path):
        raise OSError(errno.EMFILE, "Too many open files")

    with pytest.raises(OSError, match="Too many"):
        read_if_intact(fail_to_open, tmp_path)


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(lambda path: path.write_bytes(VALUES.tobytes()), id="pathlib"),
        pytest.param(lambda path: np.save(path, VALUES), id="numpy"),
        pytest.param(lambda path: np.savez(path, VALUES), id="zipfile"),
        pytest.param(lambda path: pd.DataFrame({"value": VALUES}).to_parquet(path), id="pyarrow"),
        pytest.param(lambda path: safetensors.numpy.save_file({"value": VALUES}, path), id="safetensors"),
        pytest.param(lambda path: shutil.copytree(Path(np.__file__).parent / "lib", path), id="shutil"),
    ],
)
def test_full_disk_names_the_target(write, small_disk):
    message = f"Cannot write {small_disk}/model: No space left"
    with pytest.raises(StorageError, match=message), atomic(small_disk / "model") as temporary_directory:
        temporary_directory.mkdir()
        write(temporary_directory / "file")
    assert not list(small_disk.iterdir())


def test_full_disk_names_the_words_database(small_disk, monkeypatch):
    monkeypatch.setenv("INCONGRUITY_CACHE", str(small_disk))
    with pytest.raises(StorageError, match=r"words/image\.sqlite: database or disk is full"):
        extract_words(["long text " * 10_000])


def test_require_writable_detects_a_read_only_disk(small_disk):
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    with pytest.raises(StorageError, match=r"new/model: Read-only file system"):
        require_writable(small_disk / "new/model")


def test_require_writable_refuses_a_mount_point(small_disk):
    with pytest.raises(StorageError, match="mount point"):
        require_writable(small_disk)
