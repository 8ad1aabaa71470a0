import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from incongruity.errors import StorageError
from incongruity.storage import atomic, atomic_write, locked, recover_interrupted_write, require_writable

FILE_NAMES = ("model.json", "weights.safetensors")

# Forks a writer for each step of a write, and kills it with SIGKILL just before that file system call.
KILL_AT_EACH_STEP = """
import itertools, os, signal, sys
from pathlib import Path
from incongruity.storage import atomic, atomic_write

root, supports_exchange = Path(sys.argv[1]), sys.argv[2] == "True"
if not supports_exchange:
    atomic_write.exchange_paths = lambda first, second: False

def write_model(target, version):
    with atomic(target) as temporary_path:
        temporary_path.mkdir()
        for name in sys.argv[3:]:
            (temporary_path / name).write_text(version)

for step in itertools.count():
    write_model(root / str(step) / "model", "old")
    if (pid := os.fork()) == 0:
        counter = itertools.count()
        def kill_at_step(event, arguments):
            if event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir") and next(counter) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill_at_step)
        write_model(root / str(step) / "model", "new")
        os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != -signal.SIGKILL:
        break
"""


@pytest.fixture(params=[True, False], ids=["exchange", "two_renames"])
def supports_exchange(request, monkeypatch):
    if not request.param:
        monkeypatch.setattr(atomic_write, "exchange_paths", lambda first, second: False)
    return request.param


def write_model(target, version, **options):
    with atomic(target, **options) as temporary_path:
        temporary_path.mkdir()
        for name in FILE_NAMES:
            (temporary_path / name).write_text(version)


def list_names(directory):
    return [path.name for path in directory.iterdir()]


def read_version(target):
    (version,) = {(target / name).read_text() for name in FILE_NAMES}
    return version


def test_overlapping_writers_each_deliver_their_own_content(tmp_path):
    target = tmp_path / "scores.csv"
    with atomic(target) as first:
        first.write_text("first")
        with atomic(target) as second:
            second.write_text("second")
        assert target.read_text() == "second"
    assert target.read_text() == "first"
    assert list_names(tmp_path) == ["scores.csv"]


def test_concurrent_directory_writers_all_succeed(tmp_path, supports_exchange):
    target = tmp_path / "model"
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda index: write_model(target, str(index)), range(120)))
    assert int(read_version(target)) in range(120)
    assert list_names(tmp_path) == ["model"]


def test_kill_at_any_step_leaves_a_complete_directory(tmp_path, supports_exchange):
    command = [sys.executable, "-c", KILL_AT_EACH_STEP, tmp_path, str(supports_exchange), *FILE_NAMES]
    subprocess.run(command, check=True)
    targets = [directory / "model" for directory in tmp_path.iterdir()]
    if not supports_exchange:
        assert not all(target.exists() for target in targets)
        for target in targets:
            recover_interrupted_write(target)
    assert {read_version(target) for target in targets} == {"old", "new"}
    for target in targets:
        write_model(target, "rerun")
        assert (read_version(target), list_names(target.parent)) == ("rerun", ["model"])


def test_interrupt_between_two_renames_restores_the_directory(tmp_path, monkeypatch):
    target, replace = tmp_path / "model", os.replace
    write_model(target, "old")

    def interrupt_second_rename(source, destination):
        if not target.exists():
            raise KeyboardInterrupt
        replace(source, destination)

    monkeypatch.setattr(atomic_write, "exchange_paths", lambda first, second: False)
    monkeypatch.setattr(os, "replace", interrupt_second_rename)
    with pytest.raises(KeyboardInterrupt):
        write_model(target, "new")
    assert (read_version(target), list_names(tmp_path)) == ("old", ["model"])


def test_existing_directory_is_kept_without_overwrite(tmp_path):
    write_model(tmp_path / "model", "first", overwrite=False)
    with pytest.raises(StorageError, match="model: it exists"):
        write_model(tmp_path / "model", "second", overwrite=False)
    assert read_version(tmp_path / "model") == "first"


@pytest.mark.parametrize("leftover", [".model.partial", ".model.partial/model.json"])
def test_unlocked_leftovers_are_deleted(tmp_path, leftover):
    (tmp_path / leftover).parent.mkdir(exist_ok=True)
    (tmp_path / leftover).write_text("incomplete")
    write_model(tmp_path / "model", "new")
    assert list_names(tmp_path) == ["model"]


def test_lock_is_exclusive_and_leaves_no_file(tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")

    def increment_counter(_):
        with locked(counter):
            counter.write_text(str(int(counter.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment_counter, range(200)))
    assert (counter.read_text(), list_names(tmp_path)) == ("200", ["counter"])


def test_require_writable_creates_nothing(tmp_path):
    require_writable(tmp_path / "new" / "model")
    assert list_names(tmp_path) == []


@pytest.mark.parametrize("name", ["file/model", "file/nested/model", "dangling/model", "x" * 250])
def test_require_writable_names_the_target(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "dangling").symlink_to(tmp_path / "missing")
    with pytest.raises(StorageError, match=f"Cannot write {tmp_path / name}"):
        require_writable(tmp_path / name)
