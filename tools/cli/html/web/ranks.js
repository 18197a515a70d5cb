// The view that compares the ranks of a merged profile.
import { h } from "./dom.js";
import { duration, share } from "./numbers.js";
import { card, kernelLink } from "./parts.js";
import { page } from "./route.js";
import { numeric, table } from "./table.js";

/** @param {Run} run @param {Balance} balance */
function rankColumns({ ranks }, { compute_ns, communication_ns, median_ns, straggler }) {
  const totals = compute_ns.map((time, at) => time + communication_ns[at]);
  const most = totals.reduce((a, b) => Math.max(a, b));
  const every = Math.ceil(ranks.length / 16);
  const columns = ranks.map((rank, at) => {
    const times = `${duration(compute_ns[at])}, and ${duration(communication_ns[at])} of communication`;
    return h(
      "span",
      { title: `Rank ${rank}: ${times}`, class: at === straggler ? "straggler" : null },
      h("i", { class: "waits hatched", "--part": share(communication_ns[at], most) }),
      h("i", { class: "works", "--part": share(compute_ns[at], most) }),
      at % every === 0 && h("small", {}, String(rank)),
    );
  });
  /** @param {string} style @param {string} text */
  const key = (style, text) => h("li", {}, h("i", { class: `swatch ${style}` }), text);
  return [
    h(
      "div",
      {
        class: ranks.length > 128 ? "rank-chart dense" : "rank-chart",
        role: "img",
        "aria-label": "GPU time by rank",
        "--median": share(median_ns, most),
      },
      h("b", { class: "faint" }, duration(most)),
      columns,
    ),
    h(
      "ul",
      { class: "legend" },
      key("works", "Outside communication"),
      straggler !== null && key("works straggler", `The straggler, rank ${ranks[straggler]}`),
      communication_ns.some(Boolean) && key("waits hatched", "Communication, including waits"),
      key("median", `The median rank, ${duration(median_ns)}`),
    ),
  ];
}

/** @param {Run} run */
export function ranksView(run) {
  const { balance } = run;
  if (!balance) return null;
  const rows = run.kernels.flatMap(({ spread, label }, at) =>
    spread ? { ...spread, label, at } : [],
  );
  const most = rows.reduce((longest, row) => Math.max(longest, row.most_ns), 0);
  /** @param {number} _ @param {typeof rows[number]} row */
  const whisker = (_, row) =>
    h("i", {
      class: "whisker",
      "--least": share(row.least_ns, most),
      "--median": share(row.median_ns, most),
      "--most": share(row.most_ns, most),
    });
  const kernels = table(
    rows,
    [
      { title: "Kernel", cell: (row) => kernelLink(run, row.at), key: (row) => row.label },
      numeric("Min", (row) => row.least_ns, duration),
      numeric("Median", (row) => row.median_ns, duration),
      numeric("Max", (row) => row.most_ns, duration),
      numeric("Spread", (row) => row.most_ns - row.least_ns, whisker, "minor"),
      numeric("Slowest rank", (row) => (row.most_ns > row.least_ns ? row.slowest : null), String),
    ],
    { first: page.content.top ?? 20 },
  );
  const byRank = table(
    [...run.ranks.keys()].sort((a, b) => balance.compute_ns[b] - balance.compute_ns[a]),
    [
      { title: "Rank", cell: (at) => String(run.ranks[at]), key: (at) => run.ranks[at] },
      numeric("Outside communication", (at) => balance.compute_ns[at], duration),
      numeric("Communication", (at) => balance.communication_ns[at], duration),
    ],
    { first: 4, sortedBy: "Outside communication" },
  );
  return [
    card(
      "ranks",
      "GPU time by rank",
      `Straggler: ${balance.verdict}`,
      rankColumns(run, balance),
      byRank,
    ),
    card("spread", "Kernels across ranks", "Each figure is the GPU time of one rank.", kernels),
  ];
}
