"""`autokernel merge`, against arithmetic on seeded ranks."""

import gzip
import json
import random
import shutil

from harness import Case, main
from samples import CASES, GEMM, by_name, kernel, loop, profile, site, timing, unwrapped

NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
LEDGER = ["launched", "timed", "untimed", "dropped", "unaccounted", "unverified"]


def random_rank(rng, rank):
    """Its durations by kernel and op, its trips by line, and its file."""

    def some(items):
        return rng.sample(items, rng.randint(1, len(items)))

    durations = {
        name: {op: [rng.getrandbits(rng.choice([5, 12, 54])) for _ in range(rng.randint(1, 4))] for op in some(["", "A", "A/B"])}
        for name in some(["k0", "k1", "k2", "k3"])
    }
    trips = {line: rng.choices([1, 2, 3], k=rng.randint(1, 3)) for line in some([5, 6, 7])}
    sites = [site(line, rng.randint(50, 99), rng.randint(0, 50), of=rng.choice(["k0", "k1"])) for line in some([1, 2, 3])]
    loops = [loop(line, counts) for line, counts in trips.items()]
    # Each launch carries its line's number as a count, so that a wrong index shows.
    launch = {
        "kernel": "k0",
        "sites": [{"index": i, "total": each["line"], "false": 0, "bytes": 0} for i, each in enumerate(sites)],
        "loops": [{"index": i, "entries": 1, "trips": each["line"]} for i, each in enumerate(loops)],
    }
    sizes = ["registers", "block_threads", "shared_bytes", "sm_threads", "sm_shared_bytes"]
    kernels = [kernel(*item) | {"resources": dict.fromkeys(sizes, rng.randint(1, 99))} for item in durations.items()]
    ledger = {key: rng.randint(0, 9) for key in LEDGER}
    gpu = rng.choice(["H100", "H200"])
    return durations, trips, profile(kernels, rank, gpu=gpu, sites=sites, loops=loops, launches=[launch], ledger=ledger)


def unordered(value):
    if isinstance(value, dict):
        return {key: unordered(item) for key, item in value.items() if key != "index"}
    return sorted(map(unordered, value), key=json.dumps) if isinstance(value, list) else value


class Merge(Case):
    def merged(self, *files, out="all.json"):
        self.autokernel("merge", *files, "-o", out)
        return self.read(out)

    def seeded_ranks(self):
        for seed in range(8):
            rng = random.Random(seed)
            durations, trips, ranks = zip(*(random_rank(rng, rank) for rank in range(5)))
            yield rng, durations, trips, ranks, [self.write(f"{i}.json", rank) for i, rank in enumerate(ranks)]

    def test_totals_are_exact(self):
        for _, durations, trips, ranks, files in self.seeded_ranks():
            merged = self.merged(*files)
            self.assertEqual(set(by_name(merged["kernels"])), {name for rank in durations for name in rank})
            for each in merged["kernels"]:
                own = {i: rank[each["name"]] for i, rank in enumerate(durations) if each["name"] in rank}
                calls = {i: [time for times in ops.values() for time in times] for i, ops in own.items()}
                self.assertEqual(each, each | timing([time for times in calls.values() for time in times]))
                self.assertEqual(each["ranks"], [{"rank": i, "calls": len(times), "total_ns": sum(times)} for i, times in calls.items()])
                for split in each["splits"]:
                    path = "/".join([*split["parents"], split["op"] or ""])
                    self.assertEqual(split, split | timing([time for ops in own.values() for time in ops.get(path, [])]))
            for each in merged["sites"]:
                own = [one for rank in ranks for one in rank["sites"] if one["line"] == each["line"]]
                for key in ["total", "false"]:
                    self.assertEqual(each[key], sum(one[key] for one in own))
                    self.assertEqual(each[key], sum(split[key] for split in each["splits"]))
            for each in merged["loops"]:
                expected = loop(each["line"], [count for rank in trips for count in rank.get(each["line"], [])])
                self.assertEqual(each, each | expected | {"splits": each["splits"]})
            for op in merged["ops"]:
                self.assertEqual(op["inclusive_ns"], sum(by_name(rank["ops"]).get(op["name"], {}).get("inclusive_ns", 0) for rank in ranks))
            self.assertEqual(merged["ledger"], {key: sum(rank["ledger"][key] for rank in ranks) for key in LEDGER})
            self.assertEqual(len(merged["launches"]), len(ranks))
            for launch in merged["launches"]:
                for lines, key in [("sites", "total"), ("loops", "trips")]:
                    for share in launch[lines]:
                        self.assertEqual(merged[lines][share["index"]]["line"], share[key])

    def test_grouping_changes_nothing_and_order_only_the_order(self):
        for rng, _, _, _, files in self.seeded_ranks():
            in_order = self.merged(*files)
            rng.shuffle(files)
            shuffled = self.merged(*files)
            self.assertEqual(unordered(shuffled), unordered(in_order))
            cut = rng.randint(1, 4)
            self.merged(*files[:cut], out="left.json")
            self.merged(*files[cut:], out="right.json")
            self.assertEqual(self.merged("left.json", "right.json"), shuffled)

    def ranks(self, *compute_us):
        """Each waits in a collective for the slowest."""
        return [
            self.write(f"{rank}.json", profile([kernel(GEMM, [time * 1000], "matmul"), kernel(NCCL, [(900 - time) * 1000], "communication")], rank))
            for rank, time in enumerate(compute_us)
        ]

    def test_the_straggler_is_not_the_rank_that_waits(self):
        files = self.ranks(200, 100, 600, 210, 190)
        verdict = "Straggler: rank 2. Outside communication its kernels take 600 us, against 200 us"
        self.assertIn(verdict, unwrapped(self.autokernel("merge", *files, "-o", "all.json").stdout))
        for form, row in {"text": "5 100 us 200 us 600 us 2", "markdown": "| 5 | 100 us | 200 us | 600 us | 2 |"}.items():
            text = unwrapped(self.autokernel("report", *files, "--full", "--format", form).stdout)
            self.assertIn(verdict, text)
            self.assertIn(row, text)

    def test_a_straggler_is_over_5_percent_behind(self):
        self.assertIn("Straggler: none", self.autokernel("report", *self.ranks(200, 200, 210)).stdout)
        self.assertIn("Straggler: rank 2", self.autokernel("report", *self.ranks(200, 200, 211)).stdout)

    def test_a_rank_without_times_makes_no_straggler(self):
        files = self.ranks(200, 200)
        self.write(files[1], profile([kernel(GEMM, [None])], rank=1))
        self.assertIn("Straggler: none", self.autokernel("report", *files).stdout)

    def test_iterations_add_up(self):
        files = [self.write(f"{n}.json", profile([kernel(GEMM, [1_000_000] * n)], iterations=n)) for n in (2, 3)]
        self.assertIn("Per iteration: 1.000 ms", unwrapped(self.autokernel("report", "--full", *files).stdout))

    def test_inconsistent_sets_of_files_get_a_warning(self):
        self.ranks(1, 1, 1, 1, 1)
        self.write("none.json", profile())
        self.write("again.json", self.read("1.json"))
        self.write("long.json", profile(rank=1, iterations=2))
        for names, message in {"0 1 again": "Rank 1 was merged more", "1 4": "files: 0, 2-3.", "0 none": "no rank", "0 long": "iterations"}.items():
            result = self.autokernel("merge", *(name + ".json" for name in names.split()), "-o", "-")
            self.assertIn(message, result.stderr)
            self.assertIn(message, " ".join(json.loads(result.stdout)["warnings"]))
        self.assertEqual(self.merged("1.json", "0.json")["warnings"], [])

    def test_a_folder_is_its_files_without_the_output(self):
        expected = self.merged(*self.ranks(*range(1, 13)))
        self.write("notes.txt", "not a profile")
        self.assertEqual(self.merged("."), expected)
        self.assertIn("also an input", self.autokernel("report", ".", "--format", "csv", "-o", "0.json", status=2).stderr)

    def test_a_name_with_another_formats_extension_is_refused(self):
        result = self.autokernel("merge", self.write("a.json", profile()), "-o", "all.html", status=2)
        self.assertIn("merge saves JSON", result.stderr)
        self.assertFalse((self.folder / "all.html").exists())

    def test_a_bad_file_is_named_and_nothing_is_written(self):
        files = self.ranks(*range(1, 13))
        self.write(files[7], '{"format": "autokernel-profile", ')
        self.assertIn(files[7], self.autokernel("merge", *files, "-o", "all.json", status=2).stderr)
        self.assertFalse((self.folder / "all.json").exists())

    def test_a_summary_leaves_no_partial_histogram(self):
        summary = kernel("k", [10, 30]) | {"histogram": [], "min_ns": None, "max_ns": None}
        files = [self.write(f"{i}.json", profile([each], i)) for i, each in enumerate([kernel("k", [5]), summary, kernel("k", [7])])]
        (merged,) = self.merged(*files)["kernels"]
        self.assertEqual([merged[key] for key in ["total_ns", "histogram", "min_ns"]], [52, [], None])


def totals(result):
    kernels = result["kernels"]
    return sum(each["calls"] for each in kernels), sum(each["total_ns"] for each in kernels), result["run"]["iterations"]


class Repeats(Case):
    """Each launch counts once, however many of the files hold it."""

    def parts(self, count, ranked=False, folder="m"):
        """The n-th has one launch of 10^n ns, so a total shows how often each was counted."""
        (self.folder / folder).mkdir(exist_ok=True)
        return [self.write(f"{folder}/p{n}.json", profile([kernel(GEMM, [10**n])], n if ranked else None)) for n in range(count)]

    def merge(self, *files, out="m/all.json", status=0):
        result = self.autokernel("merge", *files, "-o", out, status=status)
        return result.stderr if status else totals(self.read(out))

    def test_merging_again_gives_the_same_totals(self):
        for ranked in [False, True]:
            files = self.parts(3, ranked)
            self.assertEqual(self.merge(*files[:2]), (2, 11, 2))
            self.assertEqual(self.merge("m/all.json", *files[:2]), (2, 11, 2))
            self.assertEqual(self.merge("m/all.json", files[2]), (3, 111, 3))
            for inputs in [["m/all.json", *files], ["m"], ["m/all.json", files[0]]]:
                self.assertEqual(self.merge(*inputs), (3, 111, 3))

    def test_a_file_that_is_given_twice_counts_once(self):
        files = self.parts(2, False)
        packed = self.write(files[0] + ".gz", gzip.compress((self.folder / files[0]).read_bytes()))
        self.assertEqual(self.merge(*files, "./" + files[1], packed), (2, 11, 2))

    def test_any_choice_of_parts_and_sums_counts_each_part_once(self):
        rng = random.Random(0)
        files = self.parts(5)
        holds = {name: {n} for n, name in enumerate(files)}
        for name, numbers in {"a.json": {0, 1}, "b.json": {2, 3}, "ab.json": {0, 1, 2, 3}}.items():
            self.merge(*[files[n] for n in numbers], out=name)
            holds[name] = numbers
        for _ in range(25):
            chosen = rng.sample(sorted(holds), rng.randint(2, 7))
            numbers = set().union(*(holds[name] for name in chosen))
            self.assertEqual(totals(self.profile_of(*chosen)), (len(numbers), sum(10**n for n in numbers), len(numbers)), chosen)
        self.assertEqual(totals(self.profile_of("-", files[0], stdin=(self.folder / "a.json").read_bytes())), (2, 11, 2))
        self.merge(*files[1:3], out="across.json")
        self.assertIn("both hold p1.json", self.autokernel("report", "a.json", "across.json", status=2).stderr)

    def test_a_sum_that_lists_no_parts_is_recognized_by_its_totals(self):
        for ranked, count in [(False, 3), (True, 2)]:
            files = self.parts(3, ranked)
            self.write("m/all.json", self.profile_of(*files[:count]))
            self.assertEqual(totals(self.profile_of("m")), (3, 111, 3))

    def test_a_sum_of_files_that_have_changed_is_not_added_to_them(self):
        files = self.parts(2)
        self.merge(*files)
        self.write(files[0], profile([kernel(GEMM, [5])]))
        self.assertEqual(totals(self.profile_of("m")), (2, 15, 2))
        self.assertIn("holds an earlier p0.json", self.merge("m/all.json", *files, status=2))
        self.assertEqual(self.merge("m"), (2, 15, 2))

    def test_only_an_earlier_result_is_replaced(self):
        files = self.parts(3, ranked=True)
        self.write("t.json", profile(timeline_names=["k"], timeline_gpu=[{"name": 0, "start_ns": 0, "duration_ns": 1}]))
        for n, name in enumerate(files):
            self.merge(name, out=f"node{n}.json")
        self.merge(files[0], out="first.json")
        for out, *inputs in [files, ["t.json", "t.json"], [files[0], "m"], ["node0.json", "node1.json"], ["first.json", "node1.json"]]:
            before = self.read(out)
            self.assertIn("would be lost", self.merge(*inputs, out=out, status=2))
            self.assertEqual(self.read(out), before)
        for _ in range(2):
            self.assertEqual(self.merge("node0.json", "node1.json", out="all.json"), (2, 11, 2))

    def test_a_sum_that_could_not_be_read_is_not_written(self):
        files = [self.write(f"{n}.json", profile([kernel(GEMM, [2**63 + n])])) for n in range(2)]
        self.assertIn("64 bits", self.merge(*files, out="all.json", status=2))

    def test_the_reports_of_one_run_of_nsys_count_once(self):
        expected = (17, 6_417_802, 1)
        reports = sorted((CASES / "nsys_folder").iterdir())
        for inputs in [[CASES / "nsys_folder"], reports, reports[:2]]:
            result = self.profile_of(*inputs)
            self.assertEqual((totals(result), result["warnings"]), (expected, []))
            self.assertEqual(self.merge(*inputs, out="all.json"), expected)
        self.assertEqual(totals(self.profile_of("all.json", *reports)), expected)
        self.autokernel("diff", CASES / "nsys_folder", reports[2], "-o", "d.json")
        self.assertEqual(self.read("d.json")["total"]["old"]["time_ns"], 6_417_802)
        renamed = [self.write(name, path.read_text()) for name, path in zip(["sum.csv", "launches.csv"], reports[1:])]
        self.assertEqual(totals(self.profile_of(*renamed)), expected)

    def test_two_runs_of_nsys_add_up_with_their_other_reports(self):
        (self.folder / "n").mkdir()
        for run in ["a", "b"]:
            shutil.copy(CASES / "nsys_folder/sim_cuda_gpu_kern_sum.csv", self.folder / f"n/{run}_cuda_gpu_kern_sum.csv")
            self.write(f"n/{run}_cuda_gpu_mem_time_sum.csv", "Total Time (ns),Count,Operation\n9,3,[CUDA memset]\n")
            self.write(f"n/{run}_cuda_gpu_mem_size_sum.csv", "Total (MB),Count,Operation\n0.5,3,[CUDA memset]\n")
            self.write(f"n/{run}_nvtx_sum.csv", "")
        self.write("n/b_cuda_api_sum.csv", "Total Time (ns),Num Calls,Name\n9,17,cudaLaunchKernel\n9,40,cudaGraphLaunch\n")
        result = self.profile_of("n")
        self.assertEqual((totals(result), result["transfers"][0]["calls"]), ((34, 2 * 6_417_802, 2), 6))
        self.assertIn("40 graph launches are missing", result["warnings"][0])

    def test_a_file_with_no_gpu_work_is_no_iteration(self):
        result = self.profile_of(CASES / "serving_folder")
        self.assertEqual((totals(result), result["run"]["gpu_busy_ns"]), ((2, 345_250, 1), 345_250))
        self.assertEqual(result["warnings"][0], "nodea_77.async_llm.1700000100.pt.trace.json has no GPU work, so it adds nothing.")
        self.assertNotRegex(" ".join(result["warnings"]), "no kernels|no rank")
        self.assertEqual(totals(self.profile_of(self.write("idle.json", profile()), *self.parts(1))), (1, 1, 1))

    def test_a_setting_in_a_name_is_no_rank(self):
        for names, ranks in {
            "lora_rank8 lora_rank16": [],
            "r_rank1 r_rank2 r_rank4": [],
            "t_rank0 t_rank8": [0, 8],
            "t_rank8 t_rank9 t_rank10": [8, 9, 10],
            "rank3 run.rank5": [3, 5],
        }.items():
            files = [self.write(f"{name}.csv", f"Duration (ns),GrdX,Name\n{n + 5},1,k\n") for n, name in enumerate(names.split())]
            self.assertEqual(self.profile_of(*files)["run"]["ranks"], ranks)
        picture = self.autokernel("report", "lora_rank8.csv", "lora_rank16.csv", "--format", "svg").stdout
        self.assertTrue("lora_rank8.csv" in picture and "lora_rank16.csv" in picture)


main()
