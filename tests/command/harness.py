"""The base class of tests that run the command as a user would. $AUTOKERNEL is the command's path."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(Path(os.environ.get("AUTOKERNEL", ROOT / "build/autokernel")).resolve())
PUBLIC_FILES = ROOT.parent / "shared/profiles"

needs_public_files = unittest.skipUnless(PUBLIC_FILES.is_dir(), "needs ../shared/profiles")


class Case(unittest.TestCase):
    """Each test runs in an empty folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        """Writes bytes and text as they are, and anything else as JSON. Returns `name`."""
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content)
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def autokernel(self, *arguments, status=0, stdin=b"", env=None, timeout=60):
        """Runs the command and checks its exit status. Returns the result, with its outputs decoded."""
        result = subprocess.run(
            [COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            timeout=timeout,
            check=False,
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def profile_of(self, *arguments, **options):
        return json.loads(self.autokernel("report", "--format", "json", *arguments, **options).stdout)


def main():
    result = unittest.main(exit=False, verbosity=2).result
    failed = len({getattr(case, "test_case", case).id() for case, _ in result.failures + result.errors})
    skipped = len(result.skipped)
    print(f"{result.testsRun - failed - skipped} passed, {failed} failed, {skipped} skipped")
    sys.exit(0 if result.wasSuccessful() else 1)
