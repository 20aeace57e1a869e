"""The `convoy` command."""

import os
import signal
import sys

from . import _core


def main() -> int:
    # Python has changed these two, and the command expects them as any program finds them.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command([os.fsencode(argument) for argument in sys.argv])


if __name__ == "__main__":
    sys.exit(main())
