// The roofline view: achieved rates against the GPU's peaks.
import { h, setChildren, svg } from "./dom.js";
import { byteRate, duration, flopRate, grouped, percent, share } from "./numbers.js";
import { card, colourOf, kernelLink, meter, opName, remark } from "./parts.js";
import { opensPanel, page } from "./route.js";
import { ifKnown, numeric, table } from "./table.js";
import { panelOfOp } from "./totals.js";

const plot = { height: 400, left: 92, right: 16, top: 14, bottom: 46 };
const maxDots = 300;
const maxNumberedDots = 20;

/** @param {RooflinePoint} point */
const intensity = (point) => point.gflop_per_s / point.gb_per_s;

/** Leaves out the kernels of which only a verdict is known. @param {Run} run */
export const ratedPoints = (run) =>
  run.roofline.filter((point) => point.gb_per_s > 0 || point.gflop_per_s > 0);

/** A logarithmic axis that covers `values` with a margin.
 * @param {number[]} values @param {number} from @param {number} to */
function logAxis(values, from, to) {
  const low = Math.log10(Math.min(...values)) - 0.4;
  const high = Math.log10(Math.max(...values)) + 0.2;
  const ticks = [];
  for (let power = Math.floor(low); power <= high; ++power) {
    for (const digit of Math.abs(to - from) / (high - low) < 150 ? [1] : [1, 2, 5]) {
      const place = power + Math.log10(digit);
      if (low <= place && place <= high) ticks.push(digit * 10 ** power);
    }
  }
  /** @param {number} value */
  const at = (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low);
  return { at, ticks, least: 10 ** low, most: 10 ** high };
}

/** @param {Run} run @param {RooflinePoint[]} points @param {number} width In pixels. */
function rooflinePlot(run, points, width) {
  const bandwidths = [...new Set(points.map((point) => point.peak_gb_per_s))].filter(Boolean);
  const bandwidth = Math.max(0, ...bandwidths);
  const known = points.filter((point) => point.peak_gflop_per_s > 0);
  const roofs = [...new Map(known.map((point) => [point.peak_gflop_per_s, point.dtype]))];
  const peaks = roofs.map(([peak]) => peak);
  const [right, bottom] = [width - plot.right, plot.height - plot.bottom];
  const ridges = bandwidths.flatMap((rate) => peaks.map((peak) => peak / rate));
  const x = logAxis([...points.map(intensity), ...ridges], plot.left, right);
  // Without a FLOP peak, the bandwidth line could lie entirely above the plot.
  const lowest = points.reduce((least, point) => Math.min(least, intensity(point)), Infinity);
  const tops = peaks.length > 0 ? peaks : bandwidths.map((rate) => rate * lowest);
  const y = logAxis([...points.map((point) => point.gflop_per_s), ...tops], bottom, plot.top);
  /** @param {number} left @param {number} top @param {string} anchor @param {string} content */
  const text = (left, top, anchor, content, more = {}) =>
    svg("text", { x: left, y: top, "text-anchor": anchor, ...more }, content);

  const grid = [
    x.ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${x.at(tick)} ${plot.top}V${bottom}` }),
      text(x.at(tick), bottom + 18, "middle", tick < 1 ? tick.toPrecision(1) : grouped(tick)),
    ]),
    y.ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${plot.left} ${y.at(tick)}H${right}` }),
      text(plot.left - 8, y.at(tick) + 4, "end", flopRate(tick).replace(/\.0+/, "")),
    ]),
    svg("path", { class: "axis", d: `M${plot.left} ${plot.top}V${bottom}H${right}` }),
    text((plot.left + right) / 2, plot.height - 6, "middle", "FLOPs per byte"),
  ];

  const slopes = bandwidths.map((rate) => {
    const first = Math.max(x.least, y.least / rate);
    const last = Math.min(x.most, (peaks.length > 0 ? Math.max(...peaks) : y.most) / rate);
    const [x0, y0, x1, y1] = [first, last].flatMap((end) => [x.at(end), y.at(end * rate)]);
    const angle = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI;
    const transform = `translate(${(x0 + x1) / 2} ${(y0 + y1) / 2}) rotate(${angle})`;
    return [
      svg("path", { class: "roof", d: `M${x0} ${y0}L${x1} ${y1}` }),
      text(0, -9, "middle", `DRAM, ${byteRate(rate)}`, { transform, class: "roof-label" }),
    ];
  });
  /** @param {number} peak */
  const flatFrom = (peak) => (bandwidth > 0 ? x.at(peak / bandwidth) : plot.left);
  const flats = roofs.map(([peak, dtype]) => [
    svg("path", { class: "roof", d: `M${flatFrom(peak)} ${y.at(peak)}H${right}` }),
    text(right - 4, y.at(peak) - 9, "end", `${dtype}, ${flopRate(peak)}`, { class: "roof-label" }),
  ]);

  const numbered = ratedPoints(run);
  const dots = points.map((point) => {
    const number = String(numbered.indexOf(point) + 1);
    const kernel = point.kernel === null ? null : run.kernels[point.kernel];
    const name = [kernel?.label, page.names[point.op]].filter(Boolean).join(" in ");
    const rate = `${flopRate(point.gflop_per_s)}, ${intensity(point).toPrecision(3)} FLOPs per byte`;
    const [cx, cy] = [x.at(intensity(point)), y.at(point.gflop_per_s)];
    const r = 5 + 9 * Math.sqrt(Math.min(share(point.total_ns, run.total_ns), 1));
    const colour = colourOf(run.stacks, kernel?.family, "dot");
    const dot = [
      svg("circle", { cx, cy, r, ...colour }),
      colour.class.includes("hatched") && svg("circle", { cx, cy, r, fill: "url(#hatching)" }),
    ];
    const tip = svg("title", {}, `${number}. ${name}\n${rate}`);
    const label = points.length <= maxNumberedDots && text(cx, cy + r + 13, "middle", number);
    const opened = kernel ? { kernel: point.kernel } : panelOfOp(run, point.op);
    const mark = svg(opened ? "a" : "g", {}, tip, dot, label);
    return opened ? opensPanel(mark, opened) : mark;
  });
  const viewBox = `0 0 ${width} ${plot.height}`;
  const frame = { class: "plot", viewBox, role: "group", "aria-label": "Roofline plot" };
  const tile = {
    width: 5,
    height: 5,
    patternUnits: "userSpaceOnUse",
    patternTransform: "rotate(45)",
  };
  const stripe = svg("rect", { width: 1.7, height: 5, fill: "#fffb" });
  const hatching = svg("pattern", { id: "hatching", ...tile }, stripe);
  return svg("svg", frame, hatching, grid, slopes, flats, dots);
}

/** Redraws the plot for each width, so that all of it is in view and its text keeps its size.
 * @param {Run} run @param {RooflinePoint[]} points */
function fittedPlot(run, points) {
  const holder = h("div", { class: "plot-holder" });
  let width = 0;
  new ResizeObserver(() => {
    if (holder.clientWidth === 0 || holder.clientWidth === width) return;
    width = holder.clientWidth;
    setChildren(holder, rooflinePlot(run, points, width));
  }).observe(holder);
  return holder;
}

/** A sentence that names the unknown peaks, if there are any. @param {RooflinePoint[]} points */
function unknownPeaks(points) {
  const names = new Set();
  for (const point of points) {
    if (point.gb_per_s > 0 && !point.peak_gb_per_s) names.add("DRAM");
    if (point.gflop_per_s > 0 && !point.peak_gflop_per_s) names.add(point.dtype || "mixed dtypes");
  }
  return names.size > 0 && `No peak is known for ${[...names].join(" or ")} on this GPU.`;
}

/** @param {Run} run */
export function rooflineView(run) {
  const points = ratedPoints(run);
  const placed = points.filter((point) => point.gb_per_s > 0 && point.gflop_per_s > 0);
  /** @param {number} part */
  const ofPeak = (part) => meter(part, percent(part, 1));
  /** @type {Column<RooflinePoint>[]} */
  const rates = [
    numeric(
      "Bytes/s",
      (point) => point.gb_per_s || null,
      (rate, point) => `${point.is_declared ? "" : "* "}${byteRate(rate)}`,
      "minor",
    ),
    numeric("Of DRAM's peak", (point) => point.memory_share || null, ofPeak),
    numeric("FLOP/s", (point) => point.gflop_per_s || null, flopRate, "minor"),
    numeric("Of the FLOP peak", (point) => point.compute_share || null, ofPeak),
    {
      title: "Verdict",
      cell: (point) => (point.bound === "unknown" ? "–" : point.bound),
      key: (point) => (point.bound === "unknown" ? null : point.bound),
      style: "unbroken",
    },
  ];
  const list = table(
    points,
    [
      {
        title: "#",
        cell: (point) => String(points.indexOf(point) + 1),
        style: "number faint",
      },
      {
        title: "Kernel and op",
        cell: ({ kernel, op }) => [
          kernel !== null && kernelLink(run, kernel),
          page.names[op] && h("div", { class: "faint" }, opName(op)),
        ],
      },
      numeric("Time", (point) => point.total_ns, duration),
      ...rates.map((column) => ifKnown(points, column)),
    ],
    { sortedBy: "Time" },
  );
  const requested =
    "* Bytes that counted lines requested. A cache may serve them, so they can exceed DRAM's peak. " +
    "Under --lines, a byte counts once in each launch.";
  const missing =
    "Plotting an op needs its bytes and FLOPs. Declare the op's work to provide both.";
  const unknown = unknownPeaks(points);
  return [
    card(
      "roofline",
      "Roofline",
      placed.length > 0 &&
        "A dot is a row of the table, sized by its time. A roof is the peak for its dtype: a dot near one gains only from less work or a faster dtype.",
      placed.length > 0 ? fittedPlot(run, placed.slice(0, maxDots)) : remark(missing),
      unknown && remark(unknown),
    ),
    card("rates", "Rates", points.some((point) => !point.is_declared) && requested, list),
  ];
}
