"""The injection library in a program on the fake GPU. program.cpp has the steps."""

import os
import random
import signal
import subprocess
import time
import unittest

from harness import main
from running import RunCase, calls, stacks

PROGRAM = os.environ.get("PROGRAM", "")


@unittest.skipUnless(PROGRAM, "needs the CUDA Toolkit, for NVTX's headers")
class ProgramCase(RunCase):
    def run_steps(self, *steps, status=0):
        """A step with no space may share a string with others."""
        steps = steps[0].split() if len(steps) == 1 else steps
        self.result = self.autokernel("run", "-o", "run.json", "--", PROGRAM, *steps, status=status)
        return self.read("run.json")

    def start_program(self, options, steps):
        return self.start("-o", "run.json", *options.split(), "--", PROGRAM, *steps.split())

    def library(self):
        return self.autokernel("run", "--print-library").stdout.strip()


class Capture(ProgramCase):
    def test_the_report_goes_to_stderr_and_the_profile_to_its_file(self):
        profile = self.run_steps("cuda run:a run:a slow:b say:mine exit:3", status=3)
        self.assertEqual(calls(profile), {"a": 2, "b": 1})
        self.assertEqual(sum(kernel["total_ns"] for kernel in profile["kernels"]), 7000)
        self.assertEqual((profile["source"], profile["warnings"]), ("cupti", []))
        self.assertEqual((profile["ledger"]["launched"], profile["ledger"]["timed"]), (3, 3))
        self.assertEqual(self.result.stdout, "mine\n")
        self.assertIn("KERNEL RANKING", self.result.stderr)

    def test_annotated_kernels_and_op_ranges_join_the_profile(self):
        profile = self.run_steps("cuda push:outer annotated:k pop")
        self.assertEqual(stacks(profile), {"outer/op[(2,3)bf16]/k": 1})
        self.assertEqual([(site["false"], site["total"], site["exact"]) for site in profile["sites"]], [(5, 32, True)])
        self.assertEqual(profile["loops"][0]["trips"], 64)

    def test_a_program_that_ran_no_kernel_gets_a_message(self):
        self.assertIn("ran nothing on a GPU", self.autokernel("run", "--", PROGRAM, "cuda").stderr)

    def test_the_library_exports_only_its_interface_and_links_libstdcxx_statically(self):
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", self.library()], text=True)
        ours = [f"autokernel_{verb}" for verb in ("start", "stop", "step", "push", "pop", "save", "python_functions", "python_reset")]
        self.assertCountEqual(symbols.split(), ["InitializeInjection", "InitializeInjectionNvtx2", "InitializeInjectionNvtxExtension", *ours])
        self.assertNotRegex(subprocess.check_output(["ldd", self.library()], text=True), r"libfmt|libstdc\+\+")


class Ranges(ProgramCase):
    def test_nvtx_ranges_become_ops_even_if_opened_before_cuda_starts(self):
        profile = self.run_steps("push:all cuda run:a push:in run:b thread:c pop push-wide run:d pop pop run:e")
        self.assertEqual(stacks(profile), {"all/a": 1, "all/in/b": 1, "c": 1, "all/aé€😀/d": 1, "e": 1})

    def test_emit_nvtx_gives_an_op_for_each_shape(self):
        for name, messages in {
            "aten::mm[(64,128),(128,256)]": [
                f"aten::mm, seq = {n}, op_id = {n + 9}, sizes = [[64, 128], [128, 256]], input_op_ids = [(0,-1), ({n},0)]"
                for n in (1, 2)
            ],
            "aten::add[(5),(0,3)]": ["aten::add, op_id = 3, sizes = [[5], [], [0, 3], []]"],
            "aten::empty[]": ["aten::empty, sizes = [[], []]"],
            "aten::relu": ["aten::relu, seq = 1, op_id = 2", "aten::relu, op_id = 3"],
            "lr = 0.1, [x]": ["lr = 0.1, [x]"],
            "(unnamed)": [""],
        }.items():
            steps = [step for message in messages for step in (f"push:{message}", "run:k", "pop")]
            self.assertEqual(stacks(self.run_steps("cuda", *steps)), {f"{name}/k": len(messages)})

    def test_domains_need_not_nest(self):
        profile = self.run_steps("cuda push:a push-domain:b pop run:x pop-domain run:y pop-domain pop run:z")
        self.assertEqual(stacks(profile), {"a/b/x": 1, "y": 1, "z": 1})

    def test_payload_ranges_have_names_and_mix_with_plain_ones(self):
        if subprocess.call([PROGRAM, "pop-payload"]) == 77:
            self.skipTest("this Toolkit's NVTX has no payload extension")
        profile = self.run_steps("cuda " + "push-domain:nccl run:a pop-payload " * 3 + "push-payload:pointer run:b pop-domain run:c")
        self.assertEqual(stacks(profile), {"nccl/a": 3, "p/b": 1, "c": 1})
        for form, name in {"embedded": "full", "registered": "r", "none": "schema", "": "(unnamed)"}.items():
            profile = self.run_steps(f"cuda push-domain:outer push-payload:{form} run:a pop-payload run:b")
            self.assertEqual(stacks(profile), {f"outer/{name}/a": 1, "outer/b": 1})

    def test_nvtx_returns_depths(self):
        self.run_steps("cuda run:k depths")
        self.assertEqual(self.result.stdout.split(), ["0", "1", "1", "0", "-1"])

    def test_ranges_that_are_never_popped_stop_nesting(self):
        profile = self.run_steps("cuda " + "push:a " * 1000 + "run:deep " + "pop " * 999 + "run:shallow")
        self.assertEqual(stacks(profile), {"a/" * 256 + "deep": 1, "a/shallow": 1})

    def test_random_ranges_and_windows_agree_with_a_model(self):
        for seed in range(20):
            rng = random.Random(seed)
            steps, names, expected, is_on = ["cuda", "run:lost", "profiler:on", "run:k"], [], {"k": 1}, True
            for _ in range(60):
                step = rng.choice(["push:a", "push:b", "pop", "pop", "run:k", "run:k", "profiler:on", "profiler:off"])
                steps.append(step)
                verb, _, text = step.partition(":")
                if verb == "profiler":
                    is_on = text == "on"
                elif verb != "run":
                    names = [*names, text] if text else names[:-1]
                elif is_on:
                    stack = "/".join([*names, "k"])
                    expected[stack] = expected.get(stack, 0) + 1
            self.assertEqual(stacks(self.run_steps(*steps)), expected, seed)


class Windows(ProgramCase):
    def test_cuda_profiler_start_and_stop_select_intervals_that_add_up(self):
        profile = self.run_steps(
            "cuda annotated:k push:captured capture:g pop profiler:on annotated:k replay profiler:off "
            "annotated:k run:lost profiler:on annotated:k profiler:on run:b profiler:off run:lost"
        )
        self.assertEqual(stacks(profile), {"op[(2,3)bf16]/k": 2, "captured/g": 1, "b": 1})
        self.assertEqual([(site["false"], site["total"]) for site in profile["sites"]], [(10, 64)])
        self.assertEqual((profile["source"], profile["ledger"]["launched"], profile["warnings"]), ("cupti", 4, []))

    DRIVEN = (
        "run:lost call:autokernel_step call:autokernel_start call-push:step run:k call:autokernel_pop "
        "call:autokernel_step run:k call:autokernel_step call:autokernel_stop run:lost call:autokernel_step"
    )

    def test_the_c_functions_select_a_window_and_count_steps(self):
        profile = self.run_steps("cuda " + self.DRIVEN)
        self.assertEqual((stacks(profile), profile["run"]["iterations"]), ({"step/k": 1, "k": 1}, 2))

    def test_the_c_functions_work_without_the_command(self):
        steps = [*self.DRIVEN.split(), "save:own-%r.json", "save:missing/own.json"]
        environment = os.environ | {"AUTOKERNEL_LIBRARY": self.library(), "RANK": "3"}
        result = subprocess.run([PROGRAM, *steps], cwd=self.folder, env=environment, capture_output=True, text=True, check=True)
        self.assertEqual(result.stdout.split(), ["1", "0"])
        self.assertIn("create its folder first", result.stderr)
        profile = self.read("own-3.json")
        self.assertEqual((stacks(profile), profile["run"]["iterations"]), ({"step/k": 1, "k": 1}, 2))

    def test_delay_leaves_out_the_start(self):
        process = self.start_program("--delay 1", "cuda push:outer run:lost wait push:inner run:k")
        process.stdout.readline()
        self.read_until(process, "Recording is on")
        self.resume(process)
        self.assertEqual(process.wait(20), 0)
        self.assertEqual(stacks(self.read("run.json")), {"outer/inner/k": 1})

    def test_duration_reports_while_the_program_goes_on(self):
        process = self.start_program("--duration 1", "cuda run:k wait run:lost exit:5")
        process.stdout.readline()
        self.assertIn("KERNEL RANKING", self.read_until(process, "Recording is off"))
        self.resume(process)
        self.assertEqual(process.wait(20), 5)
        self.assertEqual(process.stderr.read(), "")
        self.assertEqual(calls(self.read("run.json")), {"k": 1})

    def test_the_toggle_may_be_sent_to_the_command_the_program_or_both(self):
        process = self.start_program("--toggle-on SIGUSR1", "cuda" + " run:lost wait run:k wait" * 3 + " run:lost")
        self.read_until(process, f"kill -s USR1 {process.pid}")
        for turn in (1, 2, 3):
            for state in ("on", "off"):
                pid = int(process.stdout.readline())
                time.sleep(0.3 if turn > 1 else 0)  # or it is ignored as a relayed copy of the last one
                os.kill([process.pid, pid, -process.pid][turn - 1], signal.SIGUSR1)
                self.read_until(process, f"Recording is {state}")
                self.resume(process)
            self.assertEqual(calls(self.read("run.json")), {"k": turn})
        self.assertEqual(process.wait(20), 0)


class Timeline(ProgramCase):
    def test_the_timelines_of_windows_follow_one_another(self):
        steps = "cuda profiler:on push:one run:a pop profiler:off run:lost profiler:on push:two run:b run:a pop"
        self.autokernel("run", "--timeline", "-o", "run.json", "--", PROGRAM, *steps.split())
        profile = self.read("run.json")
        names, (one, two), gpu = (profile[f"timeline_{key}"] for key in ("names", "ranges", "gpu"))
        gpu.sort(key=lambda span: span["called_ns"])
        self.assertEqual([names[span["name"]] for span in (one, two, *gpu)], ["one", "two", "a", "b", "a"])
        self.assertGreater(two["start_ns"], max(span["start_ns"] + span["duration_ns"] for span in (one, gpu[0])))
        for op, span in zip((one, two, two), gpu, strict=True):
            self.assertTrue(op["start_ns"] <= span["called_ns"] <= op["start_ns"] + op["duration_ns"])
        self.assertNotIn("timeline_gpu", self.run_steps(steps))

    def test_processes_keep_their_timelines_only_in_separate_files(self):
        program = ["--", "sh", "-c", '"$0" cuda run:a; "$0" cuda run:b', PROGRAM]
        self.assertRegex(self.autokernel("run", "--timeline", "-o", "run.json", *program).stderr, "no timeline.*%p or %r")
        self.assertNotIn("no timeline", self.autokernel("run", "--timeline", "-o", "by-%p.json", *program).stderr)
        self.assertEqual([len(self.read(path.name)["timeline_gpu"]) for path in self.folder.glob("by-*.json")], [1, 1])

    def test_a_timeline_needs_an_output_file(self):
        self.assertIn("add -o", self.autokernel("run", "--timeline", "--", PROGRAM, status=2).stderr)


class Processes(ProgramCase):
    def shell(self, script, output="run.json"):
        return self.autokernel("run", "-o", output, "--", "sh", "-c", script, PROGRAM)

    def test_children_add_up_or_get_a_file_each(self):
        script = '"$0" cuda run:a & "$0" cuda run:a run:b; "$0" cuda; wait'
        self.shell(script)
        self.assertEqual(calls(self.read("run.json")), {"a": 2, "b": 1})
        self.shell(script, "by-%p.json")
        each = [calls(self.read(path.name)) for path in self.folder.glob("by-*.json")]
        self.assertCountEqual(each, [{"a": 1}, {"a": 1, "b": 1}])

    def test_each_rank_gets_its_file_and_the_straggler_is_named(self):
        script = 'RANK=0 "$0" cuda run:k & RANK=1 "$0" cuda slow:k & RANK=2 "$0" cuda run:k; wait'
        for output, files in {"r%r.json": "r0 r1 r2", "x.json": "x x.rank1 x.rank2"}.items():
            self.assertIn("Straggler: rank 1", self.shell(script, output).stderr)
            profiles = [self.read(f"{name}.json") for name in files.split()]
            self.assertEqual([profile["run"]["ranks"] for profile in profiles], [[0], [1], [2]])
            self.assertEqual([profile["kernels"][0]["total_ns"] for profile in profiles], [1000, 5000, 1000])

    def test_a_forked_worker_that_calls_underscore_exit_has_a_complete_profile(self):
        profile = self.run_steps("fork cuda run:worker _exit:0 join cuda run:parent _exit:4", status=4)
        self.assertEqual((calls(profile), profile["warnings"]), ({"worker": 1, "parent": 1}, []))

    def test_a_child_forked_after_cuda_started_leaves_the_profile_alone(self):
        profile = self.run_steps("cuda run:a fork push:x pop _exit:0 join fork exit:0 join run:a")
        self.assertEqual((calls(profile), profile["warnings"]), ({"a": 2}, []))

    def test_a_terminated_program_leaves_a_fresh_snapshot_marked_as_one(self):
        process = self.start_program("", "cuda run:k wait")
        process.stdout.readline()
        process.terminate()
        self.assertEqual(process.wait(20), -signal.SIGTERM)
        self.assertEqual(calls(self.read("run.json")), {"k": 1})
        self.assertIn("was killed, crashed or called exec, so all after its last snapshot", self.read("run.json")["warnings"][0])
        self.assertEqual([path.name for path in self.folder.iterdir()], ["run.json"])

    def test_a_program_that_signals_itself_has_a_complete_profile(self):
        profile = self.run_steps("cuda run:k interrupt", status=-signal.SIGINT)
        self.assertEqual((calls(profile), profile["warnings"], profile["run"]["partial"]), ({"k": 1}, [], False))

    def test_signals_are_forwarded_while_a_process_does_not_respond(self):
        process = self.start("--duration", "0.5", "--", "sh", "-c", 'exec 3<&0; "$0" cuda wait <&3 & wait', PROGRAM)
        pid = int(process.stdout.readline())
        os.kill(pid, signal.SIGSTOP)
        time.sleep(1)
        process.terminate()
        time.sleep(0.3)
        os.kill(pid, signal.SIGCONT)
        self.assertEqual(process.wait(20), -signal.SIGTERM)

    def test_a_killed_process_shows_in_the_others_profile(self):
        self.shell('"$0" cuda run:lost kill; "$0" cuda run:k')
        self.assertRegex(self.read("run.json")["warnings"][0], r"Process \d+ was killed")
        self.assertIn("cannot be judged", self.autokernel("diff", "run.json", "run.json", "--max-slowdown", "5", status=2).stderr)

    def test_a_child_that_outlives_the_program_is_read_and_runs_on(self):
        script = 'exec 3<&0; mkfifo ready; "$0" cuda run:k wait run:lost say:done <&3 >ready & exec <ready; read -r _; exec 4<&0; cat <&4 &'
        process = self.start("-o", "run.json", "--", "sh", "-c", script, PROGRAM)
        self.assertEqual(process.wait(20), 0)
        self.assertEqual((calls(self.read("run.json")), self.read("run.json")["warnings"]), ({"k": 1}, []))
        self.resume(process)
        self.assertEqual(process.stdout.readline(), "done\n")


if __name__ == "__main__":
    main()
