"""Timing a plain version of some work beside ours, and checking that both give the same.

Each runs in a process of its own, in turns. Time is the median step. On a GPU, memory is how far torch's
allocations rise during a step. On a CPU it is how far the process's resident size rises, so it counts
whatever compiled code allocates too; measuring that needs Linux.
"""

import argparse
import ctypes
import gc
import re
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from incongruity.study.provenance import hardware

Results = Mapping[str, Any]
Step = Callable[[], Results]
ROUND_SECONDS = 0.5  # a quick step is repeated for this long in each round
_step: Step  # of this worker process


def options(description: str | None, **defaults: Any) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    results: dict[str, np.ndarray]


def compare(makers: Mapping[str, Callable[[], Step]], rounds: int, tolerance: float) -> None:
    """The first maker's step is the plain one, and the second's is ours. Any others are only measured.

    With no `rounds`, for work that takes minutes, the first step is the only one.
    """
    print(f"{hardware()}, torch {torch.__version__}")
    first, second, *others = makers.items()
    plain, ours = _in_turns(dict([first, second]), rounds)
    speed, saving = plain.seconds / ours.seconds, plain.megabytes / max(ours.megabytes, 1)
    print(f"{speed:.2f} times as fast, in 1/{saving:.1f} of the memory")
    gaps = {
        name: np.abs(ours.results[name] - each).max() / np.abs(each).max()
        for name, each in plain.results.items()
    }
    if gaps:
        worst = max(gaps, key=gaps.__getitem__)
        print(f"largest difference, relative to its array's largest value: {gaps[worst]:.1e} ({worst})")
    for other in others:  # afterwards, since all at once may not fit in memory
        _in_turns(dict([other]), min(rounds, 1))
    if not all(gap <= tolerance for gap in gaps.values()):
        raise SystemExit("The two disagree.")


def _in_turns(makers: Mapping[str, Callable[[], Step]], rounds: int) -> list[Measured]:
    """Of each, the median time, the last step's memory and the first step's results."""
    with ExitStack() as stack:
        workers = {name: stack.enter_context(ProcessPoolExecutor(1)) for name in makers}
        first = {name: workers[name].submit(_start, make).result() for name, make in makers.items()}
        times = {name: [] if rounds else [first[name].seconds] for name in workers}
        for _ in range(rounds):
            for name, worker in workers.items():
                times[name] += worker.submit(_round).result()
        last = {name: worker.submit(_measure).result() for name, worker in workers.items() if rounds} or first
    median = {name: statistics.median(values) for name, values in times.items()}
    for name in makers:
        print(
            f"{name:16} {median[name]:8.4f} s ({min(times[name]):.4f} to {max(times[name]):.4f}) "
            f"{last[name].megabytes:6.0f} MB   first step {first[name].seconds:.1f} s",
            flush=True,
        )
    return [Measured(median[name], last[name].megabytes, first[name].results) for name in makers]


def timed(step: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    results = step()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - began, results


def _start(make: Callable[[], Step]) -> Measured:
    global _step
    _step = make()
    return _measure()


def _round() -> list[float]:
    times: list[float] = []
    while sum(times) < ROUND_SECONDS:
        times.append(timed(_step)[0])
    return times


def _measure() -> Measured:
    gc.collect()
    if torch.cuda.is_initialized() and (before := torch.cuda.memory_allocated()):
        torch.cuda.reset_peak_memory_stats()
        seconds, results = timed(_step)
        rise = torch.cuda.max_memory_allocated() - before
    else:
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # or memory that earlier steps freed would be reused unseen
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        before = status("VmRSS")
        seconds, results = timed(_step)
        rise = status("VmHWM") - before
    arrays = {name: torch.as_tensor(value).cpu().double().numpy() for name, value in results.items()}
    return Measured(seconds, rise / 2**20, arrays)


def status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])
