import os
from pathlib import Path

import pytest

from support import tiny


def pytest_collection_modifyitems(items):
    """The whole studies take as long as all the rest, so one process starts on them at once."""
    items.sort(key=lambda item: item.path.name != "test_end_to_end.py")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    os.environ["INCONGRUITY_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INCONGRUITY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """Folders of tiny random-weight encoders of the real classes."""
    return tiny.save_encoders(tmp_path_factory.mktemp("encoders"))


@pytest.fixture(scope="session")
def small_corpus():
    from incongruity.data.control import control_corpus

    return control_corpus(sizes={"train": 80, "val": 24, "test": 24})


@pytest.fixture(scope="session")
def real_data():
    """The public benchmarks, which are not part of the repository."""
    folder = Path(os.environ.get("INCONGRUITY_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set INCONGRUITY_TEST_DATA to a folder of the benchmarks")
    return folder


@pytest.fixture(scope="session")
def real_corpora(real_data):
    from incongruity import read_datasets

    return read_datasets(real_data)
