"""The entry point of the `incongruity` command."""

import signal

from incongruity.interrupts import exit_immediately


def main() -> None:
    """Run the command line. Before and after the command itself, Ctrl-C exits immediately."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, exit_immediately)
    from incongruity.cli import app

    app(prog_name="incongruity")


if __name__ == "__main__":
    main()
