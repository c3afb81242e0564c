"""Work that goes wrong in ways that a time-out alone does not end."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path


def handler(broken_if):
    """A worker's handler. It cannot be built while the file `broken_if` exists."""
    if Path(broken_if).exists():
        if Path(broken_if).read_text() == "hang":
            time.sleep(600)
        raise OSError("its model file is gone")

    def handle(order):
        if order == "die":
            os.kill(os.getpid(), 9)
        if order == "spawn":
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            yield child.pid
            child.wait()
        yield os.getpid()
        if order == "hold the interpreter":
            re.match("(a*)*b", "a" * 100)

    return handle
