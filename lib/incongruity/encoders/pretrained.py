"""Finding and loading pretrained weights, by Hub name or from a local directory.

A Hub name may pin a commit, tag or branch, as in `FacebookAI/roberta-base@e2da8e2f...`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import get_repo_discussions, list_repo_commits, snapshot_download

from incongruity.encoders.linear import with_quick_linears
from incongruity.errors import EncoderError
from incongruity.fingerprint import digest, file_digest
from incongruity.storage import memoised

# Settings, vocabularies and safetensors weights. Pickled weights are never fetched or opened.
WEIGHTS = "model*.safetensors"
FILES = ["*.json", "*.txt", "*.model", WEIGHTS]
CONVERTER = "SFconvertbot"
CONVERSION_TITLE = "Adding `safetensors` variant of this model"
NO_WEIGHTS = "it has no model.safetensors, and pickled weights are never opened"


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn whatever a library raises about an encoder into advice."""
    try:
        yield
    except EncoderError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise EncoderError(
            f"The encoder {name!r} cannot be loaded: {cause}\n"
            "Choose another with --set text.name=NAME, or with the group that names this one: the plan "
            "and docs/running.md list them. NAME is a Hugging Face model, such as FacebookAI/roberta-base, "
            "or a local folder with config.json and model.safetensors."
        ) from error


def locate(name: str) -> Path:
    """The folder that holds the encoder's files, downloaded if need be."""
    with loading(name):
        folder = Path(name) if Path(name).is_dir() else _download(name)
        if not any(folder.glob(WEIGHTS)):
            raise FileNotFoundError(NO_WEIGHTS)
    return folder


def get_short_name(name: str) -> str:
    """Return a model's name for display: with any pinned revision, and without its owner or parent path."""
    if Path(name).is_dir():
        return Path(name).name
    repository, separator, revision = name.partition("@")
    return f"{Path(repository).name}{separator}{revision}"


def files_digest(name: str) -> str:
    """A digest of the encoder's files, so that new weights under an old name are noticed."""
    files = [path for path in sorted(locate(name).iterdir()) if any(fnmatch(path.name, p) for p in FILES)]
    return digest([(path.name, _digest_once(path, path.stat().st_ctime_ns)) for path in files])


def load_model(name: str, kind: str = "AutoModel") -> Any:
    """The model, in float32. `kind` is one of transformers' automatic classes."""
    import transformers  # slow, and not needed once cached

    transformers.logging.set_verbosity_error()  # its report lists the pretraining heads, of no use here
    transformers.logging.disable_progress_bar()
    with loading(name):
        config = transformers.AutoConfig.from_pretrained(locate(name))
        # timm saves this argument, and transformers' wrapper then passes it a second time.
        (getattr(config, "model_args", None) or {}).pop("num_classes", None)
        model, report = getattr(transformers, kind).from_pretrained(
            locate(name), config=config, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
        if absent := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"its file lacks {len(absent)} weights, such as {absent[0]}")
    # The class token is read directly. A dense pooler is often untrained, and would get no gradient.
    if hasattr(getattr(model, "pooler", None), "dense"):
        model.pooler = None
    return with_quick_linears(model)


@cache
def _download(name: str) -> Path:
    repository, separator, revision = name.partition("@")
    if separator and not revision:
        raise ValueError("the revision after @ is empty")
    if separator and Path(repository).is_dir():
        raise ValueError(f"{repository} is a local directory, and only a Hub model has revisions")
    fetch = partial(snapshot_download, repository, allow_patterns=FILES, ignore_patterns=["*/*"])
    snapshot = Path(fetch(revision=revision or None))
    if any(snapshot.glob(WEIGHTS)):
        return snapshot
    # The Hub's cache names a snapshot's directory after its commit.
    return Path(fetch(revision=_find_conversion_commit(repository, snapshot.name)))


def _find_conversion_commit(repository: str, base_commit: str) -> str:
    """Return the commit in which the Hub's bot converted the pickled weights of `base_commit` to safetensors.

    The checks are those of transformers' `safetensors_conversion`: an open pull request by the bot, with the
    bot's title and exactly one commit on top of `base_commit`. The result is a commit hash, since a pull
    request's reference can move after the check. It is cached, so that the model then loads offline.
    """

    def find_commit() -> dict[str, np.ndarray]:
        for discussion in get_repo_discussions(repository, author=CONVERTER, discussion_type="pull_request"):
            if (
                discussion.is_pull_request
                and discussion.status == "open"
                and discussion.author == CONVERTER
                and discussion.title == CONVERSION_TITLE
            ):
                commits = list_repo_commits(repository, revision=discussion.git_reference)  # newest first
                if len(commits) > 1 and commits[1].commit_id == base_commit:
                    return {"commit": np.array(commits[0].commit_id)}
        raise FileNotFoundError(f"{NO_WEIGHTS}; {CONVERTER} has no open conversion of commit {base_commit}")

    return str(memoised("conversions", digest(repository, base_commit), find_commit)["commit"])


@cache
def _digest_once(path: Path, changed_at: int) -> str:
    return file_digest(path)
