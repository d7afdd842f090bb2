"""Starts the applier as `python3 FOLDER`, which by itself allows no relative imports."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    # Left on the path, our modules would hide packages of the same name.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    sys.dont_write_bytecode = True
    package = types.ModuleType("imgkit_patcher")
    package.__path__ = [here]
    sys.modules[package.__name__] = package
    sys.exit(importlib.import_module("imgkit_patcher.command").main())
