"""Which files -o, AUTOKERNEL_PROFILE and snapshot_path may replace, and that no launches are lost.

emulated.cpp has the program's steps. Scripts call it $P, and the command $A.
"""

import os
import random
import subprocess

from harness import COMMAND, main
from running import RunCase, calls

PROGRAM = os.environ["EMULATED_STEPS"]
WAYS = {"run": '"$A" run -o e.json -- "$P"', "variable": 'AUTOKERNEL_PROFILE=e.json "$P"', "session": '"$P" session:e.json'}


class FilesCase(RunCase):
    def shell(self, script, status=0):
        """Returns stderr once every process that it started has ended."""
        environment = os.environ | {"A": COMMAND, "P": PROGRAM}
        result = subprocess.run(
            ["sh", "-c", script + "\nexit $?"], cwd=self.folder, env=environment, capture_output=True, text=True, timeout=60, check=False
        )
        self.assertEqual(result.returncode, status, script + "\n" + result.stderr)
        return result.stderr

    def launches(self, pattern="*.json"):
        return {path.name: sum(calls(self.read(path.name)).values()) for path in self.folder.glob(pattern)}

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def clear(self):
        for path in self.folder.iterdir():
            path.unlink()


class UsersFiles(FilesCase):
    def test_run_refuses_to_replace_a_users_file_before_the_program_starts(self):
        self.shell('"$A" run -o old.json -- "$P" launch:1; cp old.json r3.json; ln -s old.json link; ln old.json hard')
        self.shell("echo 'touch ran' >job.sh; chmod +x job.sh; cp job.sh job0.sh; ln -s job.sh alias; echo '{}' >config.json; : >empty")
        self.write("rules", "label k -> mine\n")
        before = self.contents()
        for arguments, cause in {
            "-o job.sh -- ./job.sh": "is the program",
            "-o alias -- ./job.sh": "is the program",
            "-o job%r.sh -- ./job0.sh": "is the program",
            '-o "$PWD/job.sh" -- sh job.sh': "is an argument",
            "-o old.json -- ./job.sh --baseline=./old.json": "is an argument",
            "-o old.json -- ./job.sh -blink": "is an argument",
            "-o old.json -- ./job.sh @hard": "is an argument",
            "-o empty -- ./job.sh empty": "is an argument",
            "-o new.json -- ./job.sh --out ./new.json": "is an argument",
            "-o r%r.json -- ./job.sh r3.json": "is an argument",
            "-o r%p.json -- ./job.sh r3.json": "is an argument",
            "-o old.json -- ./job.sh <old.json": "input or output",
            "-o empty -- ./job.sh >>empty": "input or output",
            "-o config.json -- ./job.sh": "is not a profile",
            "-o rules --rules rules -- ./job.sh": "is not a profile",
            "-o job.sh -- sh -c './job.sh && true'": "is not a profile",
        }.items():
            self.assertRegex(self.shell(f'"$A" run {arguments}', 2), rf"\Aautokernel: -o would replace .*{cause}.*\n\Z")
        self.assertIn("is not a profile", self.shell('PATH="$PWD:$PATH"; cd /; "$A" run -o "$OLDPWD/job.sh" -- job.sh', 2))
        self.assertEqual(self.contents(), before)

    def test_a_file_that_appears_during_the_run_is_kept_and_so_is_the_profile(self):
        for way, start in WAYS.items():
            self.clear()
            stderr = self.shell(f"{start} launch:2 'shell:echo mine >e.json'", 2 if way == "run" else 0)
            self.assertEqual(self.contents()["e.json"], b"mine\n")
            ((name, count),) = self.launches("e.pid*.json").items()
            self.assertEqual(count, 2)
            self.assertIn(name, stderr)

    def test_the_library_uses_another_name_instead_of_replacing_a_users_file(self):
        self.shell('AUTOKERNEL_PROFILE=old.json "$P" launch:1; echo mine >train.py')
        before = self.contents()
        self.assertIn("is not a profile", self.shell('AUTOKERNEL_PROFILE=train.py "$P" launch:2'))
        self.assertIn("is not a profile", self.shell('"$P" session:train.py launch:3'))
        self.assertIn("is an argument", self.shell('AUTOKERNEL_PROFILE=old.json "$P" launch:4 --baseline=old.json'))
        self.assertLessEqual(before.items(), self.contents().items())
        self.assertCountEqual(self.launches("*.pid*.json").values(), [2, 3, 4])


class OlderProfiles(FilesCase):
    def test_a_new_run_replaces_a_profile_through_a_link_and_keeps_its_permissions(self):
        self.shell("ln -s real.json e.json; : >real.json; chmod 600 real.json")
        for count, start in enumerate([*WAYS.values()] * 2, 1):
            self.shell(f"{start} launch:9; {start} launch:{count}")
            self.assertEqual(self.launches("*"), {"e.json": count, "real.json": count})
            self.assertEqual((self.folder / "real.json").stat().st_mode & 0o777, 0o600)
            self.write("real.json", self.read("real.json"))  # as another tool lays it out

    def test_a_crash_leaves_no_older_profile_under_the_output_name(self):
        for way, start in WAYS.items():
            self.clear()
            self.shell(f"{start} launch:7")
            stderr = self.shell(f"{start} launch:1 kill", 137)
            if way == "run":
                self.assertEqual(self.launches("*"), {"e.json.old": 7})
                self.assertIn("e.json.old", stderr)
            else:
                self.assertEqual((self.launches("*"), self.read("e.json")["run"]["partial"]), ({"e.json": 0}, True))
                self.assertIn("has not saved its profile", self.autokernel("report", "e.json").stdout)

    def test_a_killed_or_empty_run_leaves_no_older_profile_under_the_output_name(self):
        self.shell('"$A" run -o e.json -- "$P" launch:1; TMPDIR="$PWD" "$A" run -o e.json -- sh -c \'kill -9 $PPID\'', 137)
        self.shell('"$A" run -o e.json -- "$P" launch:2; "$A" run -o e.json -- true', 2)
        self.assertEqual(self.launches("e.*"), {"e.json.old": 1, "e.json.old2": 2})

    def test_a_program_that_cannot_start_changes_nothing(self):
        self.shell('"$A" run -o e.json -- "$P" launch:1; "$A" run -o e.json -- no-such-program', 127)
        self.assertEqual(self.launches("*"), {"e.json": 1})

    def test_profiles_of_other_ranks_are_restored_only_after_a_complete_run(self):
        for pattern, (first, second) in {"r[%r].json": ("r[0].json", "r[1].json"), "x.json": ("x.json", "x.rank1.json")}.items():
            self.clear()
            run = f'"$A" run -o "{pattern}" --'
            self.shell(f'{run} env RANK=0 "$P" launch:1')
            self.assertIn(f"not replaced: {first}", self.shell(f'{run} env RANK=1 "$P" launch:2'))
            self.assertEqual(self.launches("*"), {first: 1, second: 2})
            self.shell(f'SLURM_PROCID=5 {run} env RANK=1 "$P" kill', 137)
            self.assertEqual(self.launches("*"), {first: 1, second + ".old": 2})
            self.shell(f'{run} env RANK=1 "$P" launch:3; {run} false', 1)
            self.assertEqual(self.launches("*"), {first + ".old": 1, second + ".old": 2, second + ".old2": 3})


class Processes(FilesCase):
    def test_a_child_writes_beside_its_parent_unless_it_is_idle(self):
        stderr = self.shell("""AUTOKERNEL_PROFILE=e.json "$P" launch:1 'shell:"$P" launch:99; "$P"'""")
        launches = self.launches("*")
        self.assertEqual(launches.pop("e.json"), 1)
        self.assertEqual(list(launches.values()), [99])
        self.assertRegex(stderr, rf"\Aautokernel: .*another process.*{next(iter(launches))}.*\n\Z")

    def test_a_rerun_leaves_no_older_childs_profile_to_be_merged(self):
        for _ in range(2):
            self.shell("""AUTOKERNEL_PROFILE='e[1].json' "$P" launch:1 'shell:"$P" launch:99'""")
        self.assertCountEqual(self.launches().values(), [1, 99])
        self.assertEqual(list(self.launches("*.old").values()), [99])

    def test_a_file_that_the_program_is_about_to_write_is_left_to_it(self):
        for script in ["launch:1 ./out 'shell:echo kept >>out'", "launch:1 'shell:echo kept' >out"]:
            self.clear()
            self.shell(f'AUTOKERNEL_PROFILE=out "$P" {script}')
            self.assertEqual((self.contents()["out"], list(self.launches().values())), (b"kept\n", [1]))

    def test_a_profile_that_the_program_saves_under_the_same_name_is_kept(self):
        self.shell(""""$A" run -o own -- "$P" launch:7; AUTOKERNEL_PROFILE=e.json "$P" launch:1 'shell:cp own e.json'""")
        self.assertEqual((self.launches("e.json"), list(self.launches("e.pid*").values())), ({"e.json": 7}, [1]))

    def test_a_child_with_the_same_snapshot_path_writes_beside_its_parent(self):
        self.shell(""""$P" session:e.json launch:1 'shell:"$P" session:e.json launch:99'""")
        self.assertCountEqual(self.launches("*").values(), [1, 99])

    def test_a_child_that_starts_after_its_parent_has_ended_keeps_the_parents_file(self):
        self.shell("""mkfifo go; AUTOKERNEL_PROFILE=e.json "$P" launch:1 'shell:(read _ <go; "$P" launch:99) &'; echo >go""")
        self.assertCountEqual(self.launches().values(), [1, 99])

    def test_any_mix_of_siblings_keeps_every_launch(self):
        for seed in range(5):
            self.clear()
            rng = random.Random(seed)
            script = "".join(f'"$P" launch:{count} {rng.choice(";&&")} ' for count in range(1, 9))
            self.shell(f"AUTOKERNEL_PROFILE=e.json sh -c '{script} wait'")
            self.assertCountEqual(self.launches("*").values(), range(1, 9), script)

    def test_the_last_of_a_scripts_programs_has_the_plain_name(self):
        self.shell("""AUTOKERNEL_PROFILE=e.json sh -c '"$P" launch:1; "$P" launch:2; :'""")
        self.assertEqual((self.launches("e.json"), list(self.launches("e.pid*").values())), ({"e.json": 2}, [1]))

    def test_exec_leaves_a_partial_profile(self):
        self.shell('AUTOKERNEL_PROFILE=e.json "$P" launch:1 exec:launch:2')
        (lost,) = self.launches("e.pid*")
        self.assertEqual((self.launches("e.json"), self.read(lost)["run"]["partial"]), ({"e.json": 2}, True))

    def test_two_commands_with_one_name_keep_both_profiles(self):
        self.shell(""""$A" run -o e.json -- "$P" launch:1 'shell:sleep 0.02; "$A" run -o e.json -- "$P" launch:2'""", 2)
        self.assertCountEqual(self.launches("*").values(), [1, 2])

    def test_a_forked_child_is_reported_once_and_only_if_it_launches(self):
        for way, start in WAYS.items():
            self.assertNotIn("forked", self.shell(f"{start} launch:1 fork join"))
            self.assertEqual((self.read("e.json")["warnings"], self.read("e.json")["run"]["partial"]), ([], False))
            stderr = self.shell(f"{start} launch:1 fork launch:99 join fork join fork launch:1 join")
            self.assertEqual(sum(line.startswith("autokernel:") and "forked" in line for line in stderr.splitlines()), 2, stderr)
            profile = self.read("e.json")
            self.assertIn("launches of 2 processes forked", profile["warnings"][0])
            self.assertEqual((self.launches("*"), profile["run"]["partial"]), ({"e.json": 1}, way != "session"))
        self.assertEqual(self.shell('"$P" fork launch:1 join'), "")

    def test_exit_saves_every_open_session(self):
        self.shell('"$P" session:a.json launch:1 session:b.json launch:2 exit')
        self.assertEqual(self.launches("*"), {"a.json": 3, "b.json": 2})
        self.assertFalse(self.read("a.json")["run"]["partial"])


if __name__ == "__main__":
    main()
