// The roofline view: achieved rates against the GPU's peaks.
import { h, svg } from "./dom.js";
import { duration, grouped, percent, scaled, share } from "./numbers.js";
import { card, colourOf, kernelLink, meter, opName, remark } from "./parts.js";
import { addressWith, page } from "./route.js";
import { numeric, table } from "./table.js";

const plot = { width: 960, height: 400, left: 92, right: 16, top: 14, bottom: 46 };
const maxDots = 300;
const maxNumberedDots = 20;

/** @param {number} giga */
const flopRate = (giga) => scaled(giga * 1e3, [" MFLOP/s", " GFLOP/s", " TFLOP/s", " PFLOP/s"]);
/** @param {number} giga */
const byteRate = (giga) => scaled(giga * 1e3, [" MB/s", " GB/s", " TB/s"]);
/** @param {RooflinePoint} point */
const intensity = (point) => point.gflop_per_s / point.gb_per_s;

/** A logarithmic axis that covers `values` with a margin.
 * @param {number[]} values @param {number} from @param {number} to */
function logAxis(values, from, to) {
  const low = Math.log10(Math.min(...values)) - 0.4;
  const high = Math.log10(Math.max(...values)) + 0.2;
  const ticks = [];
  for (let power = Math.floor(low); power <= high; ++power) {
    for (const digit of high - low > 3 ? [1] : [1, 2, 5]) {
      const place = power + Math.log10(digit);
      if (low <= place && place <= high) ticks.push(digit * 10 ** power);
    }
  }
  /** @param {number} value */
  const at = (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low);
  return { at, ticks, least: 10 ** low, most: 10 ** high };
}

/** @param {Run} run @param {RooflinePoint[]} points */
function rooflinePlot(run, points) {
  const bandwidths = [...new Set(points.map((point) => point.peak_gb_per_s))].filter(Boolean);
  const bandwidth = Math.max(0, ...bandwidths);
  const known = points.filter((point) => point.peak_gflop_per_s > 0);
  const roofs = [...new Map(known.map((point) => [point.peak_gflop_per_s, point.dtype]))];
  const peaks = roofs.map(([peak]) => peak);
  const [right, bottom] = [plot.width - plot.right, plot.height - plot.bottom];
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

  const dots = points.map((point) => {
    const number = String(run.roofline.indexOf(point) + 1);
    const kernel = point.kernel === null ? null : run.kernels[point.kernel];
    const name = [kernel?.label, page.names[point.op]].filter(Boolean).join(" in ");
    const rate = `${flopRate(point.gflop_per_s)}, ${intensity(point).toPrecision(3)} FLOPs per byte`;
    const [cx, cy] = [x.at(intensity(point)), y.at(point.gflop_per_s)];
    const r = 5 + 9 * Math.sqrt(Math.min(share(point.total_ns, run.total_ns), 1));
    const dot = svg("circle", { cx, cy, r, ...colourOf(run.stacks, kernel?.family, "dot") });
    const tip = svg("title", {}, `${number}. ${name}\n${rate}`);
    const label = points.length <= maxNumberedDots && text(cx, cy + r + 13, "middle", number);
    const href = kernel && addressWith({ kernel: point.kernel });
    return svg(kernel ? "a" : "g", { href }, tip, dot, label);
  });
  const viewBox = `0 0 ${plot.width} ${plot.height}`;
  const frame = { class: "plot", viewBox, role: "group", "aria-label": "Roofline plot" };
  const drawn = svg("svg", frame, grid, slopes, flats, dots);
  return h("div", { class: "scrolls" }, drawn);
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
  const placed = run.roofline.filter((point) => point.gb_per_s > 0 && point.gflop_per_s > 0);
  /** @param {number} part */
  const ofPeak = (part) => meter(part, percent(part, 1));
  const hasFlops = run.roofline.some((point) => point.gflop_per_s > 0);
  const list = table(
    run.roofline,
    [
      {
        title: "#",
        cell: (point) => String(run.roofline.indexOf(point) + 1),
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
      numeric(
        "Bytes",
        (point) => point.gb_per_s || null,
        (rate, point) => `${point.is_declared ? "" : "* "}${byteRate(rate)}`,
        "minor",
      ),
      numeric("Of DRAM's peak", (point) => point.memory_share || null, ofPeak),
      hasFlops && numeric("FLOPs", (point) => point.gflop_per_s || null, flopRate, "minor"),
      hasFlops && numeric("Of the FLOP peak", (point) => point.compute_share || null, ofPeak),
      {
        title: "Verdict",
        cell: (point) => (point.bound === "unknown" ? "–" : point.bound),
        key: (point) => point.bound,
        style: "unbroken",
      },
    ],
    { sortedBy: "Time" },
  );
  const requested =
    "* Bytes that annotated lines requested. A cache may serve them, so they can exceed DRAM's peak.";
  const missing =
    "Plotting an op needs its bytes and FLOPs. Declare the op's work to provide both.";
  const unknown = unknownPeaks(run.roofline);
  return [
    card(
      "roofline",
      "Roofline",
      placed.length > 0 &&
        "A dot is a row of the table, sized by its time. Nearer a roof is better.",
      placed.length > 0 ? rooflinePlot(run, placed.slice(0, maxDots)) : remark(missing),
      unknown && remark(unknown),
    ),
    card("rates", "Rates", run.roofline.some((point) => !point.is_declared) && requested, list),
  ];
}
