"""The `opdock` command of a wheel: the native program, which here sees plugin wheels too."""

import os
import signal
import sys

from ._native import install_prefix
from ._wheels import plugin_folders


def main() -> None:
    folders = [os.environ.get("OPDOCK_PATH", ""), *plugin_folders()]
    environment = {**os.environ, "OPDOCK_PATH": os.pathsep.join(filter(None, folders))}
    program = install_prefix() / "bin" / "opdock"
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program, ["opdock", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
