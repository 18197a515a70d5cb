"""`autokernel run` as a parent: whatever the program is, it runs as it would alone."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from harness import COMMAND, main
from running import RunCase, calls

COUNTS_SIGNALS = """
import signal, sys
number = int(sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [number])
print("ready", flush=True)
signal.sigwait([number])
sys.exit(42 if signal.sigtimedwait([number], 0.2) is None else 43)
"""

LISTS_SIGNALS = """
import signal
numbers = [signal.SIGRTMIN + 1, signal.SIGRTMIN + 2, signal.SIGRTMIN + 3]
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("ready", flush=True)
received = []
while 3 not in received:
    received.append(signal.sigwait(numbers) - signal.SIGRTMIN)
print(sorted(received), flush=True)
"""


class Launcher(RunCase):
    def test_arguments_input_output_and_status_pass_through(self):
        script = 'cat; printf "[%s]" "$@"; exit 7'
        result = self.autokernel("run", "--", "sh", "-c", script, "sh", "-o", "a b", "--", "", status=7, stdin=b"in")
        self.assertEqual(result.stdout, "in[-o][a b][--][]")

    def test_a_program_without_cuda_gets_one_message_and_leaves_nothing(self):
        result = self.autokernel("run", "-o", "run.json", "--", "true", status=2, env={"TMPDIR": str(self.folder)})
        self.assertRegex(result.stderr, r"\Aautokernel: There is no profile: no process started CUDA.*\n\Z")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_program_that_cannot_start_has_a_shells_status(self):
        result = self.autokernel("run", "--", "no-such-program", status=127)
        self.assertRegex(result.stderr, r'\Aautokernel: cannot run "no-such-program": No such file.*\n\Z')
        self.autokernel("run", "--", "./" + self.write("script.py", "pass"), status=126)

    def test_a_signal_that_ends_the_program_ends_the_command(self):
        for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV):
            self.autokernel("run", "--", "sh", "-c", f"ulimit -c 0; kill -{number.value} $$", status=-number)

    def test_signals_are_forwarded_once(self):
        for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGRTMIN + 1):
            for kill in (os.kill, os.killpg):
                process = self.start("--", sys.executable, "-c", COUNTS_SIGNALS, str(int(number)))
                process.stdout.readline()
                kill(process.pid, number)
                self.assertEqual(process.wait(20), 42, (number, kill))

    def test_two_signals_to_the_group_at_once_each_reach_the_program_once(self):
        process = self.start("--", sys.executable, "-c", LISTS_SIGNALS)
        process.stdout.readline()
        os.kill(process.pid, signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        os.killpg(process.pid, signal.SIGRTMIN + 1)
        os.killpg(process.pid, signal.SIGRTMIN + 2)
        os.kill(process.pid, signal.SIGRTMIN + 3)  # forwarded last
        os.kill(process.pid, signal.SIGCONT)
        self.assertEqual(process.stdout.readline(), "[1, 2, 3]\n")

    def test_ctrl_c_reaches_the_program_once(self):
        pid, terminal = pty.fork()
        if pid == 0:
            os.execv(COMMAND, [COMMAND, "run", "--", sys.executable, "-c", COUNTS_SIGNALS, "2"])
        self.addCleanup(os.close, terminal)
        os.read(terminal, 100)
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 42)

    def test_the_program_has_its_callers_signal_settings(self):
        look = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
        alone = subprocess.run(look, capture_output=True, text=True, check=True).stdout
        self.assertEqual(self.autokernel("run", "--", *look).stdout, alone)

    def test_bad_options_are_refused_before_the_program_starts(self):
        for options, cause in {
            ("-o", "missing/run.json"): "create its folder first",
            ("-o", "."): "give the name of a file",
            ("-o", "run.csv"): "run saves JSON",
            ("--toggle-on", "KILL"): "Give one of USR1",
        }.items():
            self.assertIn(cause, self.autokernel("run", *options, "--", "touch", "ran", status=2).stderr)
        for name, cause in {"TMPDIR": "Set TMPDIR", "CUDA_INJECTION64_PATH": "another tool"}.items():
            self.assertIn(cause, self.autokernel("run", "--", "touch", "ran", status=2, env={name: "/missing"}).stderr)
        self.assertFalse((self.folder / "ran").exists())

    def test_a_window_that_never_opened_is_explained(self):
        self.assertIn("before --delay had passed", self.autokernel("run", "--delay", "100", "--", "true").stderr)
        self.assertIn("before the signal", self.autokernel("run", "--toggle-on", "usr2", "--", "true").stderr)

    def test_an_emulated_program_is_profiled(self):
        result = self.autokernel("run", "-o", "run.json", "--", os.environ["EMULATED"], timeout=100)
        profile = self.read("run.json")
        self.assertEqual(list(calls(profile).values()), [1])
        self.assertEqual([site["false"] for site in profile["sites"]], [65536 * (1024 - 576)] * 2)
        self.assertIn("increment[(65536,576)fp32]", result.stderr)

    def test_an_installed_command_finds_its_library_after_a_move(self):
        if not shutil.which("meson"):
            self.skipTest("needs meson")
        install = ["meson", "install", "-C", Path(COMMAND).parent, "--no-rebuild", "--quiet"]
        subprocess.run([*install, "--destdir", self.folder / "first"], check=True)
        prefix = next(self.folder.glob("first/**/bin/autokernel")).parents[1].rename(self.folder / "a move")
        (self.folder / "link").symlink_to(prefix / "bin/autokernel")
        show = [self.folder / "link", "run", "--", "printenv", "CUDA_INJECTION64_PATH"]
        library = next(prefix.resolve().glob("**/libautokernel_inject.so"))
        self.assertEqual(subprocess.run(show, capture_output=True, text=True, check=True).stdout, f"{library}\n")
        library.unlink()
        result = subprocess.run(show, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn("move only the whole prefix", result.stderr)


if __name__ == "__main__":
    main()
