"""`autokernel run` puts this folder first on PYTHONPATH, so that each Python process runs this file.

It installs the hooks, and then hands over to the sitecustomize that it hides. Any Python may run
it, so it uses no new syntax. The library also runs it, under another name, in a process that
started without it.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))

if "AUTOKERNEL_LIBRARY" in os.environ and sys.version_info >= (3, 4):
    # The package gets a private name, since the program may have an `autokernel` of its own.
    _package = type(sys)("_autokernel")
    _package.__path__ = [os.path.dirname(_folder)]
    if sys.modules.setdefault("_autokernel", _package) is _package:
        __import__("_autokernel._imports")._imports.hook_pytorch_when_imported()

if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
    _ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", _ours)
