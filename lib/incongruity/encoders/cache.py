"""A frozen encoder's outputs: computed once per distinct text or image, then memory-mapped.

An encoder's folder is keyed on its files, its settings and the code that runs it. It holds shards,
each written whole or not at all, so a killed pass resumes and a changed row costs only itself.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from incongruity.encoders.base import EncoderConfig, Reader, reader
from incongruity.encoders.pretrained import files_digest
from incongruity.encoders.states import States
from incongruity.errors import EncoderError
from incongruity.fingerprint import code_digest, digest, versions
from incongruity.storage import (
    allow_many_open_files,
    atomic,
    cache_root,
    compute_checksum,
    locked,
    read_if_intact,
    remove_path,
)

SHARD = 512
BATCH = {"text": 64, "image": 8, "video": 1}  # on a CPU, where larger batches overflow its caches


def encoder_key(config: EncoderConfig) -> str:
    """All that the encoder's outputs depend on, but for the input."""
    return digest(
        files_digest(config.name),
        config.facts() | {"name": None},
        code_digest(__name__, type(config).__module__),
        versions("torch", "transformers", "tokenizers", "timm", "peft", "pillow"),
    )


def batch_size(config: EncoderConfig, device: torch.device) -> int:
    return BATCH[config.column] * (1 if device.type == "cpu" else 8)


def stored_bytes(config: EncoderConfig) -> int:
    """Of all that this encoder has in the cache, of any corpus and under any adapter."""
    shards = (cache_root() / "encoders").glob(f"{encoder_key(config)}*/shard-*/states.npy")
    return sum(path.stat().st_size for path in shards)


class Origin(NamedTuple):
    """Other states than the encoder's plain output: what tells them apart, and how to start on them."""

    key: str
    open: Callable[[], Reader]


class StoredStates:
    """States of rows, without padding and in float16."""

    def __init__(self, rows: list[np.ndarray]) -> None:
        self.rows = rows
        self.width: int = rows[0].shape[1]
        self.lengths = np.array([len(row) for row in rows])

    def __getitem__(self, rows: np.ndarray) -> States:
        """The given rows, padded to the longest of them."""
        lengths = self.lengths[rows]
        hidden = np.zeros((len(rows), lengths.max(), self.width), np.float16)
        for slot, row in zip(hidden, rows, strict=True):
            slot[: self.lengths[row]] = self.rows[row]
        return States.from_counts(torch.from_numpy(hidden).float(), torch.from_numpy(lengths - 1))


class CachedStates(StoredStates):
    """Those of each row of a corpus table."""

    def __init__(
        self, config: EncoderConfig, table: pd.DataFrame, device: torch.device, origin: Origin | None = None
    ) -> None:
        origin = origin or Origin("", lambda: reader(config.load().to(device).eval(), table[config.column]))
        folder = cache_root() / "encoders" / f"{encoder_key(config)}{origin.key}"
        keys = [digest(value) for value in table[config.identity_column]]
        with locked(folder):
            stored = _open_shards(folder, set(keys))
            if missing := {key: row for row, key in enumerate(keys) if key not in stored}:
                _encode(Path(config.name).name, origin.open(), missing, folder, batch_size(config, device))
                stored = _open_shards(folder, set(keys))
        super().__init__([stored[key] for key in keys])


def _open_shards(folder: Path, keys: set[str]) -> dict[str, np.ndarray]:
    """Return the states in the shards that have any of `keys`. Corrupt shards are deleted."""
    allow_many_open_files()  # a mapped shard keeps its file open, and 150,000 rows make 300 shards
    stored: dict[str, np.ndarray] = {}
    for shard in sorted(folder.glob("shard-*")):
        if (states_by_key := read_if_intact(partial(_read_shard, keys=keys), shard)) is None:
            remove_path(shard)
        else:
            stored.update(states_by_key)
    return stored


def _read_shard(shard: Path, keys: set[str]) -> dict[str, np.ndarray]:
    with (shard / "index.npz").open("rb") as file, np.load(file, allow_pickle=False) as index:
        shard_keys, ends, checksum = index["keys"].tolist(), index["ends"], index["checksum"]
    if keys.isdisjoint(shard_keys):
        return {}
    if compute_checksum(shard / "states.npy") != checksum:
        raise ValueError(f"{shard / 'states.npy'} does not have the checksum in its index.")
    states = np.asarray(np.load(shard / "states.npy", mmap_mode="r", allow_pickle=False))
    return dict(zip(shard_keys, np.split(states, ends[:-1]), strict=True))


def _encode(name: str, source: Reader, missing: dict[str, int], folder: Path, batch: int) -> None:
    # Sorted by length, a batch has almost no padding; and a resumed pass forms the same batches.
    order = sorted(missing, key=lambda key: (source.lengths[missing[key]], key))
    with tqdm(total=len(order), desc=f"encoding with {name}", mininterval=1, leave=False) as progress:
        for first in range(0, len(order), SHARD):
            keys = order[first : first + SHARD]
            rows: list[np.ndarray] = []
            for start in range(0, len(keys), batch):
                positions = np.array([missing[key] for key in keys[start : start + batch]])
                rows += encode_batch(source, positions)
                progress.update(len(positions))
            states = np.concatenate(rows)
            if not np.isfinite(states).all():
                raise EncoderError(f"The encoder {name!r} gave NaN, or values too large for float16.")
            with atomic(folder / f"shard-{digest(keys)}") as draft:
                draft.mkdir()
                np.save(draft / "states.npy", states)
                ends, checksum = np.cumsum([len(row) for row in rows]), compute_checksum(draft / "states.npy")
                np.savez(draft / "index.npz", keys=np.array(keys), ends=ends, checksum=checksum)


@torch.inference_mode()
def encode_batch(source: Reader, rows: np.ndarray) -> list[np.ndarray]:
    states = source.read(rows)
    hidden, counts = states.hidden.half().cpu().numpy(), states.content.sum(1).tolist()
    return [row[: count + 1] for row, count in zip(hidden, counts, strict=True)]
