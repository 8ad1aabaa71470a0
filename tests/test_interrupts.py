"""Ctrl-C, as a terminal sends it: SIGINT to the whole process group."""

import os
import signal
import subprocess
import sys

import pytest

# Runs `incongruity verify` with a replacement for the public function, which prints a line when it is ready.
PROGRAM = """
import signal, sys, time
from pathlib import Path
import incongruity
from incongruity.__main__ import main

signal.signal(signal.SIGINT, signal.default_int_handler)
directory = Path(sys.argv[2])

def sleep_in_steps():
    for _ in range(600):  # Python handles a signal that arrives just before a sleep only after it
        time.sleep(0.1)
    print("timeout", file=sys.stderr)

def wait_for_signal():
    print("ready", file=sys.stderr, flush=True)
    sleep_in_steps()

def wrap_interrupt(_):
    try:
        wait_for_signal()
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error

def block_in_finalizer(_):
    type("Resource", (), {"__del__": lambda self: wait_for_signal()})()
    sleep_in_steps()

def write_file(_):
    from incongruity.storage import atomic
    with atomic(directory / "scores.csv") as temporary_path:
        temporary_path.write_text("incomplete")
        wait_for_signal()

def execute_notebook(_):
    from incongruity.study import notebooks
    from incongruity.study.kernel import kernel
    source = directory / "01_wait.py"
    source.write_text("import sys, time\\nprint('ready', file=sys.stderr, flush=True)\\ntime.sleep(20)")
    with kernel({}) as manager:
        notebooks.execute(source, directory / "out.ipynb", {}, manager)

class BlockingFinder:
    def find_spec(self, name, path, target=None):
        if name == self.module:
            wait_for_signal()

if sys.argv[1] in globals():
    incongruity.verify = globals()[sys.argv[1]]
else:
    BlockingFinder.module = sys.argv[1]
    sys.meta_path.insert(0, BlockingFinder())
sys.argv[1:] = ["verify"]
main()
"""


def interrupt_program(scenario, directory):
    command = [sys.executable, "-c", PROGRAM, scenario, directory]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert process.stderr.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        output = process.stderr.read()
    return process.returncode, output.strip()


@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_interrupt_during_imports_prints_nothing(module, tmp_path):
    assert interrupt_program(module, tmp_path) == (130, "")


@pytest.mark.parametrize("scenario", ["wrap_interrupt", "block_in_finalizer", "execute_notebook"])
def test_interrupt_prints_no_traceback(scenario, tmp_path):
    assert interrupt_program(scenario, tmp_path) == (130, "Interrupted.")


def test_interrupted_write_leaves_no_file(tmp_path):
    assert interrupt_program("write_file", tmp_path) == (130, "Interrupted.")
    assert not list(tmp_path.iterdir())
