"""Profiles a block of code from inside the process, as in a notebook."""

from __future__ import annotations

import html
import json
import linecache
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, TextIO

from ._imports import hook_pytorch_when_imported
from ._library import COMMAND, library, library_path

NVTX_VARIABLE = "NVTX_INJECTION64_PATH"


def with_code_of_cells(profile_json: bytes) -> bytes:
    """A notebook's cells are in no file, so only Python knows their lines."""

    def add_code(entry: dict[str, Any]) -> dict[str, Any]:
        if "modules" in entry and entry["file"] and not entry["code"]:
            entry["code"] = linecache.getline(entry["file"], entry["line"]).strip()[:200]
        return entry

    return json.dumps(json.loads(profile_json, object_hook=add_code)).encode()


class Profile:
    """What `autokernel.profile()` returns. As a notebook cell's last value, it shows the HTML report."""

    _recording = threading.Lock()
    _has_hooks = False

    def __init__(self) -> None:
        self._json: bytes | None = None
        self._sets_nvtx = False

    def __enter__(self) -> Profile:  # noqa: PYI034 (Python 3.10 has no Self)
        if not Profile._recording.acquire(blocking=False):
            raise RuntimeError("Another autokernel.profile() is recording. End that one first.")
        try:
            if not Profile._has_hooks:
                Profile._has_hooks = True
                hook_pytorch_when_imported()
            # NVTX reads this at the first range of each library.
            self._sets_nvtx = NVTX_VARIABLE not in os.environ
            os.environ.setdefault(NVTX_VARIABLE, library_path())
            self._json = None
            library().autokernel_python_reset()
            library().autokernel_start()
        except BaseException:
            Profile._recording.release()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            library().autokernel_stop()
            with tempfile.TemporaryDirectory() as folder:
                library().autokernel_save(os.fsencode(Path(folder, "profile.json")))
                # The library adds the rank to the name, if the process has one.
                self._json = next((with_code_of_cells(file.read_bytes()) for file in Path(folder).iterdir()), None)
        finally:
            if self._sets_nvtx:
                os.environ.pop(NVTX_VARIABLE, None)
            Profile._recording.release()

    def report(self, *, full: bool = False, top: int | None = None, file: TextIO | None = None) -> None:
        """Prints the text report, with every section if `full`, and with `top` rows in each ranking."""
        options = (["--full"] if full else []) + (["--top", str(top)] if top is not None else [])
        print(self._convert(*options), end="", file=file or sys.stdout)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the profile, as `.json`, or a report of it, as `.html`, `.md`, `.csv`, `.svg` or `.txt`."""
        self._convert("--output", os.path.abspath(path))

    def _repr_html_(self) -> str:
        page = html.escape(self._convert("--format", "html"))
        style = "width: 100%; height: 720px; border: 0"
        return f'<div><iframe srcdoc="{page}" title="autokernel report" style="{style}"></iframe></div>'

    def _convert(self, *options: str) -> str:
        if self._json is None:
            raise RuntimeError("There is no profile. Use this after the end of its `with` block.")
        result = subprocess.run([COMMAND, "report", "-", *options], input=self._json, capture_output=True, check=False)
        if result.returncode != 0:
            raise RuntimeError(result.stderr.decode(errors="replace").strip())
        return result.stdout.decode()


def profile() -> Profile:
    """Records the GPU work of a `with` block, with PyTorch's ops, modules and steps."""
    return Profile()
