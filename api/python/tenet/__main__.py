"""The `tenet` command, which the package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = str(Path(__file__).with_name("bin") / "tenet")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
