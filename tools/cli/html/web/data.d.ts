// What the C++ one folder up writes. A `Name` is a position in `Page.names`.
type Name = number;
type Maybe = number | null;

interface Page {
  names: string[];
  names_cut_at: Maybe;
  version: string;
  content: {
    palette: string[];
    top: Maybe;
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
  facts: string;
  /** Lines of text. */
  wall_time: string[];
  /** One for each label, then "other". */
  parts: number[];
  total: number;
  folded: number;
}

interface Run {
  title: string;
  model: string;
  input: string;
  gpu: string;
  source: string;
  iterations: number;
  ranks: number[];
  total_ns: Maybe;
  busy_ns: Maybe;
  wall_ns: Maybe;
  /** What `wall_ns` is summed over, or empty. */
  wall_sum: string;
  idle_ns: Maybe;
  /** Their wall times. */
  steps: { count: number; min_ns: Maybe; median_ns: Maybe; max_ns: Maybe } | null;
  calls: number;
  ledger: { launched: number; timed: number; unverified: number } | null;
  warnings: string[];
  stacks: Stacks;
  kernels: Kernel[];
  ops: { name: Name; calls: number }[];
  transfers: { kind: string; calls: number; bytes: number; total_ns: Maybe }[];
  frames: Frame[];
  lines: Line[];
  files: SourceFile[];
  plan: Plan;
  roofline: RooflinePoint[];
  balance: Balance | null;
}

interface Kernel {
  name: Name;
  label: string;
  family: string;
  type: string;
  calls: number;
  total_ns: Maybe;
  min_ns: Maybe;
  median_ns: Maybe;
  p99_ns: Maybe;
  max_ns: Maybe;
  durations: { low_ns: number; high_ns: number; calls: number[] } | null;
  elements: number;
  idle: number;
  trips: number;
  setups: Setup[];
  spread: { least_ns: number; median_ns: number; most_ns: number; slowest: number } | null;
}

interface Setup {
  blocks: Maybe;
  block_threads: number;
  registers: number;
  shared_bytes: number;
  calls: Maybe;
  occupancy: string;
}

interface Frame {
  parent: number;
  kind: "root" | "op" | "shape" | "kernel";
  /** A Name, or a kernel's position. */
  subject: number;
  total_ns: number;
  calls: number;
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
}

interface Split extends Waste {
  kernel: Maybe;
  label: string;
  ops: Name[];
  values: string;
  is_merged: boolean;
}

interface Loop {
  entries: number;
  trips: number;
  min: number;
  max: number;
  idle_trips: Maybe;
  histogram: { low: number; high: number; count: number }[];
  advice: string;
}

interface SourceFile {
  path: string;
  is_from_file: boolean;
  rows: { number: number; code: string[] }[];
}

interface Plan {
  findings: Finding[];
  left_out: number;
  caveats: string;
  /** The main kernels with no finding. */
  rest: { kernel: number; op: Name; is_healthy: boolean; roof: string; command: string }[];
  /** Lines, most false elements first. */
  idlest: number[];
}

interface Finding {
  priority: string;
  title: string;
  evidence: string;
  change: string;
  saving: string | null;
  command: string;
  /** Further ops or kernels that `saving` includes. */
  others: number;
  kernel: number;
  op: Name;
  line: Maybe;
}

/** 0 is "unknown". */
interface RooflinePoint {
  kernel: Maybe;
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
  straggler: Maybe;
  verdict: string;
}

interface Change<Side> {
  verdict: string;
  before: Side | null;
  after: Side | null;
}

interface TimeChange extends Change<{ name: Name; calls: number; time_ns: Maybe }> {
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

// The page's own.
type Child = Node | string | null | undefined | false | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined>;

interface Column<Row> {
  title: string;
  cell: (row: Row) => Child;
  /** What it sorts by, if it does. */
  key?: (row: Row) => number | string | null;
  /** The cells' class. "number" aligns right, and sorts the largest first. */
  style?: string;
}
