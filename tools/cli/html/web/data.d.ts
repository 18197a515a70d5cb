// The types of the JSON that ../*_data.hpp write. A `Name` is an index into `Page.names`.
type Name = number;
type NumberOrNull = number | null;

interface Page {
  names: string[];
  names_cut_at: NumberOrNull;
  version: string;
  content: {
    palette: string[];
    top: NumberOrNull;
    with_source: boolean;
    runs: Run[];
    stacks: Stacks | null;
    warnings: string[];
    diff: Diff | null;
  };
}

interface Stacks {
  is_timed: boolean;
  labels: string[];
  bars: Bar[];
}

interface Bar {
  title: string;
  subtitle: string;
  /** Lines of text. */
  wall_time: string[];
  /** One for each label, then "other". */
  parts: number[];
  total: number;
  /** How many labels "other" combines. */
  other_labels: number;
}

interface Run {
  title: string;
  model: string;
  input: string;
  gpu: string;
  source: string;
  iterations: number;
  has_steps: boolean;
  ranks: number[];
  total_ns: NumberOrNull;
  busy_ns: NumberOrNull;
  wall_ns: NumberOrNull;
  /** What `wall_ns` is summed over, or empty. */
  wall_sum: string;
  idle_ns: NumberOrNull;
  /** The wall times of the steps. */
  steps: {
    count: number;
    min_ns: NumberOrNull;
    median_ns: NumberOrNull;
    max_ns: NumberOrNull;
  } | null;
  /** It is left out of everything else. */
  warmup: { steps: number; wall_ns: number } | null;
  calls: number;
  ledger: { launched: number; timed: number; unverified: number } | null;
  warnings: string[];
  stacks: Stacks;
  kernels: Kernel[];
  splits: KernelSplit[];
  ops: Op[];
  call_sites: CallSite[];
  transfers: { kind: string; calls: number; bytes: number; total_ns: NumberOrNull }[];
  phases: TextTable;
  /** The Python lines with the most kernels, copies or blocking calls. */
  slowest_lines: TextTable;
  lines: Line[];
  files: SourceFile[];
  plan: Plan;
  roofline: RooflinePoint[];
  balance: Balance | null;
}

interface TextTable {
  titles: string[];
  rows: string[][];
}

interface Kernel {
  name: Name;
  label: string;
  family: string;
  type: string;
  calls: number;
  total_ns: NumberOrNull;
  min_ns: NumberOrNull;
  median_ns: NumberOrNull;
  p99_ns: NumberOrNull;
  max_ns: NumberOrNull;
  durations: { low_ns: number; high_ns: number; calls: number[] } | null;
  not_counted: string | null;
  elements: number;
  idle: number;
  trips: number;
  setups: Setup[];
  spread: { least_ns: number; median_ns: number; most_ns: number; slowest: number } | null;
}

interface Setup {
  blocks: NumberOrNull;
  block_threads: number;
  registers: number;
  shared_bytes: number;
  calls: NumberOrNull;
  occupancy: string;
}

/** A kernel's launches from one place. */
interface KernelSplit {
  /** An index into `Run.kernels`. */
  kernel: number;
  /** Indices into `Run.ops`, outermost first. */
  ops: number[];
  /** An index into `Run.call_sites`. */
  call_site: NumberOrNull;
  total_ns: number;
  calls: number;
}

interface Op {
  name: Name;
  /** The two parts of `name`. An op without shapes has an empty string for them. */
  operator: Name;
  shapes: Name;
  calls: number;
  /** Over all its calls, with the ops inside it. 0 means "unknown". */
  work: { flops: number; bytes: number; total_ns: number } | null;
}

interface CallSite {
  /** Such as "train.py:12: loss = model(x)", or an empty string. */
  python_line: Name;
  /** "data", "forward", "backward", "optimizer" or an empty string. */
  phase: string;
  /** Outermost first. */
  modules: { name: Name; type: Name }[];
}

interface Waste {
  idle: number;
  total: number;
}

interface Line extends Waste {
  path: string;
  number: number;
  place: string;
  macro: string;
  kind: string;
  is_exact: boolean;
  loop: Loop | null;
  access: { bytes: number; requests: Record<string, number> | null } | null;
  splits: Split[];
  /** From `--lines` or `--stalls`: `kind` says what is counted, and `macro` labels the kernel. */
  work?: { kernel: NumberOrNull; count: number; share: number; notes: string };
}

interface Split extends Waste {
  kernel: NumberOrNull;
  label: string;
  ops: Name[];
  values: string;
  /** How many launches a twin counted, or 0. */
  sampled: number;
  is_merged: boolean;
  requests?: Record<string, number> | null;
}

interface Loop {
  entries: number;
  trips: number;
  min: number;
  max: number;
  idle_trips: NumberOrNull;
  histogram: { low: number; high: number; count: number }[];
  advice: string;
}

interface SourceFile {
  path: string;
  is_from_file: boolean;
  rows: { number: number; code: string[] }[];
}

/** The wall time of a step or of the whole run, as `title` says. The parts add up to the total. */
interface WallTimeSplit {
  title: string;
  verdict: string;
  total_ns: number;
  parts: { group: "kernels" | "copies" | "communication" | "idle"; name: string; ns: number }[];
}

/** Its sentences have code between backticks. */
interface Plan {
  split?: WallTimeSplit | null;
  /** How much of the time is near its roof, and how much was not inspected. */
  coverage?: string | null;
  findings: Finding[];
  left_out: number;
  caveats: string;
  /** The main kernels with no finding. */
  rest: { kernel: number; op: Name; is_healthy: boolean; roof: string; command: string | null }[];
  /** Indices into `Run.lines`, with the most masked-off elements first. */
  idlest: number[];
}

interface Finding {
  priority: string;
  title: string;
  evidence: string;
  change: string;
  saving: string | null;
  command: string | null;
  /** How many other ops or kernels `saving` includes. */
  others: number;
  /** Null, like `command`, if the finding is about an op or the whole program. */
  kernel: NumberOrNull;
  op: Name;
  line: NumberOrNull;
  /** Indices into `Run.splits`: the launches whose time it explains. */
  splits: number[];
  module?: string | null;
  python_line?: string | null;
  /** The lines of code that make the change. */
  code?: string | null;
  /** A sentence, if the change alters the results. */
  numerics?: string | null;
}

/** A rate or a share of 0 means "unknown". */
interface RooflinePoint {
  kernel: NumberOrNull;
  op: Name;
  total_ns: number;
  gb_per_s: number;
  gflop_per_s: number;
  peak_gb_per_s: number;
  peak_gflop_per_s: number;
  memory_share: number;
  compute_share: number;
  dtype: string;
  is_declared: boolean;
  bound: string;
}

interface Balance {
  compute_ns: number[];
  communication_ns: number[];
  median_ns: number;
  straggler: NumberOrNull;
  verdict: string;
}

interface Change<Side> {
  verdict: string;
  before: Side | null;
  after: Side | null;
}

interface TimeChange extends Change<{ name: Name; calls: number; time_ns: NumberOrNull }> {
  label: string;
  noise_ns: number;
}

type LineChange = Change<Waste & { place: string; code: string; count: number; is_exact: boolean }>;

interface Diff {
  summary: string[];
  outcome: string;
  gates: string;
  failures: string[];
  undecided: string[];
  total: TimeChange;
  kernels: TimeChange[];
  ops: TimeChange[];
  sites: LineChange[];
  loops: LineChange[];
}

// Types that only the script uses.
type Child = Node | string | null | undefined | false | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined>;

/** "op" merges an op's shapes, and "shape" keeps them apart. */
type Grouping = "op" | "shape" | "module" | "class" | "python";

interface Group {
  /** Identifies it in the page's address. */
  key: string;
  name: string;
  /** A module's class. */
  type?: string;
  op?: Op;
}

/** A weight is a time, or a number of launches if the run has no times. */
interface Total extends Omit<Group, "op"> {
  ops: Set<Op>;
  splits: KernelSplit[];
  /** Those for which it is the innermost group. */
  ownSplits: KernelSplit[];
  weight: number;
  own: number;
  forward: number;
  backward: number;
}

interface Frame {
  /** Identifies it in the page's address. */
  at: number;
  kind: "root" | "op" | "shape" | "kernel";
  /** A Name, or an index into `Run.kernels`. */
  subject: number;
  name: string;
  parent: Frame | null;
  children: Frame[];
  splits: KernelSplit[];
  weight: number;
}

interface Column<Row> {
  title: string;
  cell: (row: Row) => Child;
  /** The sort key. A column without one cannot be sorted. */
  key?: (row: Row) => number | string | null;
  /** The cells' class. "number" aligns right, and sorts the largest first. */
  style?: string;
}
