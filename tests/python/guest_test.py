"""The hooks change nothing in the program, and reach it however it is started."""

import json
import sys

from harness import main
from hooked import PROGRAMS, PYTHON, HookedCase, launches, path, stack

NAMED = {"Block(x, extras, scale)[(4,8)fp32] > aten::tanh[(4,16)fp32]": 1}


class Guest(HookedCase):
    def test_dynamo_compiles_the_same_graphs_with_the_same_results_and_warnings(self):
        alone = self.run_alone("compiled")
        self.record("compiled")
        self.assertEqual(json.loads(self.result.stdout), json.loads(alone.stdout))
        self.assertGreaterEqual(len(json.loads(alone.stdout)[0]), 4)
        self.assertEqual(self.result.stderr.partition("=" * 100)[0], alone.stderr)

    def test_results_are_the_same_with_data_loader_workers(self):
        for how in ("fork", "spawn"):
            with self.subTest(how):
                profile = self.record(f"train {how}")
                self.assertEqual(self.result.stdout, self.run_alone(f"train {how}").stdout)
                self.assertEqual((profile["run"]["iterations"], launches(profile, path, "aten::tanh")), (4, {"layers.*": 12}))

    def test_the_users_sitecustomize_runs_and_the_path_is_unchanged(self):
        self.write("sitecustomize.py", "OWNER = 'user'")
        env = {"PYTHONPATH": str(self.folder)}
        self.assertEqual(launches(self.record("environment", env=env), stack), NAMED)
        self.assertEqual(self.result.stdout, self.run_alone("environment", env).stdout)
        self.assertEqual(json.loads(self.result.stdout)[0], "user")

    def test_a_python_that_ignores_pythonpath_is_hooked_when_cuda_starts(self):
        self.assertEqual(launches(self.record("environment", python=["-I", "-B"]), stack), NAMED)

    def test_torchrun(self):
        torchrun = [PYTHON, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
        self.autokernel("run", "-o", "rank%r.json", "--", *torchrun, PROGRAMS, "ranks", timeout=240)
        self.autokernel("merge", "rank0.json", "rank1.json", "-o", "all.json")
        profile = self.read("all.json")
        self.assertEqual((profile["run"]["step_kind"], profile["run"]["iterations"], profile["warmup"]["steps"]), ("optimizer", 6, 2))
        self.assertEqual(launches(profile, path, "aten::tanh_backward"), {"module.layers.*": 18})
        # gloo's ranges end on its own threads, and must not stay open around later work.
        self.assertEqual(launches(profile, stack, "between steps"), {"": 8})


class WithoutHooks(HookedCase):
    """These do not depend on the version of Python or PyTorch, so they run with one."""

    def test_no_python(self):
        profile = self.record("environment", "--no-python")
        self.assertEqual((launches(profile, stack), profile["ops"]), ({"": 1}, []))

    def test_an_unknown_pytorch_runs_and_the_report_says_what_it_lacks(self):
        for version, cause in {"2.99.0": "has no attribute", "3.0.0": "does not know how to observe ops"}.items():
            with self.subTest(version):
                self.write("torch.py", f"import types as _C\n__version__ = {version!r}\n")
                script = "import ctypes, os, torch; gpu = ctypes.CDLL(os.environ['FAKE_GPU']); "
                script += "gpu.start_cuda(os.environb[b'CUDA_INJECTION64_PATH']); gpu.launch(b'k'); print('ran')"
                result = self.autokernel("run", "-o", "run.json", "--", sys.executable, "-c", script)
                self.assertEqual(result.stdout, "ran\n")
                self.assertRegex(self.read("run.json")["warnings"][0], f"lacks ops, shapes.* PyTorch {version} .*{cause}")


if __name__ == "__main__":
    main()
