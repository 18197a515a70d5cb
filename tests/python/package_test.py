"""Builds the wheel, installs it outside the checkout, and uses it as a notebook would."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import ROOT, Case, main
from hooked import HERE, PYTHON, launches, stack

NOTEBOOK = """
import json, torch, fake_gpu, autokernel

model, x = torch.nn.Tanh(), torch.ones(2, 3)
with autokernel.range("nothing records"):
    autokernel.step()
for name, steps in (("first", 3), ("second", 2)):
    with autokernel.profile() as p:
        fake_gpu.launch_in("tanh")  # after the hooks, since callbacks run in order
        for _ in range(steps):
            with autokernel.range("<b>"):
                model(x)
            model(x)
            if name == "second":
                autokernel.step()
    model(x)
    p.save(f"{name}.json")
p.report(full=True, top=3)
open("inline.html", "w").write(p._repr_html_())
try:
    p.save("no/such/folder.json")
except RuntimeError as error:
    print(error)

@autokernel.range("traced")
def traced(x):
    autokernel.step()
    return x + 1

print(torch.compile(traced, backend="eager", fullgraph=True)(x).sum().item())
"""


@unittest.skipUnless(os.access(PYTHON, os.X_OK), "needs PyTorch, which .ci/run installs")
class Package(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        wheels, cls.prefix = Path(folder.name, "wheels"), Path(folder.name, "a venv")
        subprocess.run([PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", cls.prefix], check=True)
        pip = [cls.prefix / "bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
        tools = os.environ | {"PATH": f"{os.environ['PATH']}:{Path(PYTHON).parent}"}
        # The main build has compiled the same sources with the default compiler, and optimized.
        tools |= {"CXXFLAGS": "-O0"} | ({"CXX": "clang++"} if shutil.which("clang++") else {})
        quickly = "--config-settings=setup-args=-Doptimization=plain"
        subprocess.run([*pip, "wheel", "--no-build-isolation", "--no-index", quickly, "-w", wheels, ROOT], env=tools, check=True)
        (cls.wheel,) = wheels.iterdir()
        subprocess.run([*pip, "install", "--no-index", cls.wheel], check=True)

    def run_installed(self, program, *arguments):
        command = [self.prefix / "bin" / program, *arguments]
        result = subprocess.run(command, cwd=self.folder, env=os.environ | {"PYTHONPATH": str(HERE)}, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def test_one_wheel_serves_later_pythons_and_needs_no_cpp_library(self):
        self.assertRegex(self.wheel.name, r"^autokernel_profiler-[\d.]+-cp3\d+-abi3-linux_\w+\.whl$")
        (package,) = self.prefix.glob("lib/*/site-packages/autokernel")
        self.assertTrue((package / "py.typed").exists())
        for binary in ("autokernel", "libautokernel_inject.so"):
            dynamic = subprocess.run(["readelf", "-d", package / binary], capture_output=True, text=True, check=True).stdout
            self.assertIn("libc.so", dynamic)
            self.assertNotRegex(dynamic, r"libfmt|libstdc\+\+")

    def test_the_command_hooks_a_script_and_passes_signals_on_unchanged(self):
        self.run_installed("autokernel", "run", "-o", "run.json", "--", PYTHON, HERE / "programs.py", "environment")
        self.assertEqual(launches(self.read("run.json"), stack), {"Block(x, extras, scale)[(4,8)fp32] > aten::tanh[(4,16)fp32]": 1})
        ignored = ["grep", "SigIgn", "/proc/self/status"]
        self.assertEqual(self.run_installed("autokernel", "run", "--", *ignored).stdout, self.autokernel("run", "--", *ignored).stdout)

    def test_a_notebook(self):
        output = self.run_installed("python", self.write("notebook.py", NOTEBOOK)).stdout
        model = "Tanh(input)[(2,3)fp32] > aten::tanh[(2,3)fp32]"
        for name, steps, iterations in (("first", 3, 6), ("second", 2, 2)):
            profile = self.read(f"{name}.json")
            self.assertEqual(launches(profile, stack), {f"<b> > {model}": steps, model: steps})
            self.assertEqual(profile["run"]["iterations"], iterations)
        self.assertIn("MODULES BY CLASS", output)
        self.assertIn("cannot write", output)
        self.assertEqual(json.loads(output.splitlines()[-1]), 12)
        inline = (self.folder / "inline.html").read_text()
        self.assertRegex(inline, r'^<div><iframe srcdoc="&lt;!(?i:doctype)[^"<]+" [^<]*></iframe></div>$')


if __name__ == "__main__":
    main()
