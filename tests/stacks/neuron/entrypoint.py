"""Has the faults of the vendor's entrypoint: it re-splits its arguments, and it never exits."""

import shlex
import signal
import subprocess
import sys

subprocess.run(shlex.split(" ".join(sys.argv[1:])), check=True)
signal.pause()
