"""Ctrl-C on the command line: no traceback, and exit status 130. It imports the standard library alone."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType
from typing import NoReturn

EXIT_STATUS = 128 + signal.SIGINT
RETRY_DELAY_SECONDS = 0.05


def exit_immediately(signal_number: int, frame: FrameType | None) -> NoReturn:
    """Handle SIGINT at a time when there is nothing to clean up."""
    os._exit(EXIT_STATUS)


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """On SIGINT, unwind the stack and raise `SystemExit`, even if a library wraps the `KeyboardInterrupt`."""
    previous_handler, previous_hook = signal.getsignal(signal.SIGINT), sys.unraisablehook
    if previous_handler == signal.SIG_IGN or threading.current_thread() is not threading.main_thread():
        yield
        return
    is_interrupted = False

    def raise_interrupt(signal_number: int, frame: FrameType | None) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        if _is_importing_command(frame):
            exit_immediately(signal_number, frame)
        raise KeyboardInterrupt

    def retry_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
        """Python prints and discards an exception in a finalizer, so send the signal again."""
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(RETRY_DELAY_SECONDS, os.kill, (os.getpid(), signal.SIGINT)).start()
        elif not is_interrupted:
            previous_hook(unraisable)

    signal.signal(signal.SIGINT, raise_interrupt)
    sys.unraisablehook = retry_interrupt
    try:
        yield
    except BaseException as error:
        if not (is_interrupted or isinstance(error, KeyboardInterrupt)):
            raise
        is_interrupted = True
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        sys.unraisablehook = previous_hook
    if is_interrupted:
        print("\nInterrupted.", file=sys.stderr)
        raise SystemExit(EXIT_STATUS)


def _is_importing_command(frame: FrameType | None) -> bool:
    """Return whether the package's lazy import is running, before which a command has done no work.

    An exception during the initialization of an extension module, such as torch's, can abort the process.
    """
    return any(caller.f_globals.get("__name__") == __package__ for caller, _ in walk_stack(frame))
