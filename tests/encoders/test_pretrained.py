"""Finding a Hub model's files: pinned revisions and safetensors conversions, against a mock of the Hub."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import Discussion

from incongruity import train
from incongruity.encoders import pretrained
from incongruity.encoders.cache import encoder_key
from incongruity.encoders.text import TextConfig
from incongruity.errors import EncoderError
from incongruity.fingerprint import digest
from incongruity.storage import memoised
from incongruity.study.provenance import _revision
from support import tiny

MODEL = "owner/model"
OLD, MAIN, CONVERTED, PUSHED = (letter * 40 for letter in "abcd")


class MockHub:
    """One repository, whose main branch has only pickled weights."""

    def __init__(self, directory):
        self.directory, self.discussions, self.histories = directory, [], {}
        self.references = {"main": MAIN}
        for commit in (OLD, MAIN):
            (directory / commit).mkdir(parents=True)

    def add_pull_request(self, history=(CONVERTED, MAIN, OLD), **changes):
        fields = {
            "title": "Adding `safetensors` variant of this model",
            "status": "open",
            "author": "SFconvertbot",
            "is_pull_request": True,
            "num": len(self.discussions) + 1,
        }
        discussion = Discussion(
            repo_id=MODEL, repo_type="model", created_at=None, endpoint="", **fields | changes
        )
        self.discussions.append(discussion)
        self.push(discussion.git_reference, history)

    def push(self, reference, history):
        self.histories[reference], self.references[reference] = history, history[0]
        (self.directory / history[0]).mkdir(exist_ok=True)
        (self.directory / history[0] / "model.safetensors").touch()

    def download_snapshot(self, repository, revision, **_):
        assert repository == MODEL
        return self.directory / self.references.get(revision or "main", revision)

    def list_commits(self, repository, revision):
        return [SimpleNamespace(commit_id=commit) for commit in self.histories[revision]]


@pytest.fixture
def hub(tmp_path, monkeypatch, empty_cache):
    mock = MockHub(tmp_path / "snapshots")
    monkeypatch.setattr(pretrained, "snapshot_download", mock.download_snapshot)
    monkeypatch.setattr(pretrained, "get_repo_discussions", lambda repository, **_: mock.discussions)
    monkeypatch.setattr(pretrained, "list_repo_commits", mock.list_commits)
    # Each call is then like that of a new process.
    monkeypatch.setattr(pretrained, "_download", pretrained._download.__wrapped__)
    return mock


@pytest.fixture
def tagged_hub(hub):
    """The main branch and the tag v1 have different safetensors weights."""
    tiny.save_text(hub.directory / MAIN, seed=0)
    tiny.save_text(hub.directory / OLD, seed=1)
    hub.references["v1"] = OLD
    return hub


INVALID_CONVERSIONS = {
    "closed": {"status": "closed"},
    "merged": {"status": "merged"},
    "draft": {"status": "draft"},
    "other author": {"author": "someone"},
    "other title": {"title": "Update config.json"},
    "not a pull request": {"is_pull_request": False},
    "outdated base": {"history": (PUSHED, OLD)},
    "additional commit": {"history": (PUSHED, CONVERTED, MAIN)},
    "no base": {"history": (PUSHED,)},
}


@pytest.mark.parametrize("changes", INVALID_CONVERSIONS.values(), ids=INVALID_CONVERSIONS)
def test_an_invalid_conversion_is_refused(hub, changes):
    hub.add_pull_request(**changes)
    with pytest.raises(EncoderError, match="pickled weights are never opened"):
        pretrained.locate(MODEL)


def test_the_valid_conversion_is_found_after_an_invalid_one(hub):
    hub.add_pull_request(history=(PUSHED, MAIN), status="closed")
    hub.add_pull_request()
    assert pretrained.locate(MODEL).name == CONVERTED


def test_a_cached_conversion_needs_no_lookup_and_ignores_later_pushes(hub):
    hub.add_pull_request()
    pretrained.locate(MODEL)
    hub.push("refs/pr/1", (PUSHED, CONVERTED, MAIN))
    hub.discussions.clear()
    assert pretrained.locate(MODEL).name == CONVERTED


def test_a_cached_conversion_expires_when_the_main_branch_moves(hub):
    hub.add_pull_request()
    pretrained.locate(MODEL)
    hub.references["main"] = OLD
    with pytest.raises(EncoderError, match=f"no open conversion of commit {OLD}"):
        pretrained.locate(MODEL)


def test_an_unchecked_cache_entry_of_an_earlier_release_is_ignored(hub):
    hub.add_pull_request(status="closed")
    memoised("conversions", digest(MODEL), lambda: {"revision": np.array("refs/pr/1")})
    with pytest.raises(EncoderError, match="no open conversion"):
        pretrained.locate(MODEL)


def test_a_pinned_revision_takes_only_its_own_conversion(hub):
    hub.add_pull_request()
    hub.add_pull_request(history=(PUSHED, OLD))
    assert pretrained.locate(f"{MODEL}@{OLD}").name == PUSHED


def test_a_pinned_revision_changes_the_cache_key(tagged_hub):
    assert encoder_key(TextConfig(f"{MODEL}@v1")) != encoder_key(TextConfig(MODEL))
    assert encoder_key(TextConfig(f"{MODEL}@v1")) == encoder_key(TextConfig(f"{MODEL}@{OLD}"))


def test_the_manifest_has_the_commit_of_a_pinned_tag(tagged_hub):
    assert _revision(f"{MODEL}@v1") == OLD


def test_a_saved_model_has_the_pinned_weights(tagged_hub, tmp_path):
    posts = pd.DataFrame({"text": [f"post number {index}" for index in range(60)], "label": [0, 1] * 30})
    train(posts, tmp_path / "model", profile="demo", settings=[f"text.name={MODEL}@v1"])
    saved = tmp_path / "model/encoders/text/model.safetensors"
    assert saved.read_bytes() == (tagged_hub.directory / OLD / "model.safetensors").read_bytes()
    assert json.loads((tmp_path / "model/model.json").read_text())["pooled_text"]["name"] == f"{MODEL}@v1"


def test_an_empty_revision_is_refused(hub):
    with pytest.raises(EncoderError, match="revision after @ is empty"):
        pretrained.locate(f"{MODEL}@")


def test_a_revision_of_a_local_directory_is_refused(hub, encoders):
    with pytest.raises(EncoderError, match="only a Hub model has revisions"):
        pretrained.locate(f"{encoders.text}@v1")


def test_a_local_directory_may_have_an_at_sign_in_its_name(hub, encoders, tmp_path):
    directory = shutil.copytree(encoders.text, tmp_path / "model@v1")
    assert pretrained.locate(str(directory)) == Path(directory)


def test_the_short_name_keeps_a_revision_with_slashes():
    assert pretrained.get_short_name(f"{MODEL}@refs/pr/2") == "model@refs/pr/2"
