// Formats numbers as the text report does.

const grouping = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** @param {number} value */
export const grouped = (value) => grouping.format(value);

/** @param {number} value @param {string} one */
export const counted = (value, one, many = `${one}s`) =>
  `${grouped(value)} ${value === 1 ? one : many}`;

/** Three significant digits. Each unit is 1,000 times the previous one.
 * @param {number} value @param {string[]} units */
export function scaled(value, units) {
  if (value < 999.5) return `${Math.round(value)}${units[0]}`;
  for (let unit = 1; ; ++unit) {
    for (let decimals = 2; decimals >= 0; --decimals) {
      const digits = Math.round(value / 10 ** (3 * unit - decimals));
      if (digits < 1000 || (decimals === 0 && unit === units.length - 1)) {
        return `${(digits / 10 ** decimals).toFixed(decimals)}${units[unit]}`;
      }
    }
  }
}

/** @param {NumberOrNull | undefined} ns */
export const duration = (ns) =>
  typeof ns === "number" ? scaled(ns, [" ns", " us", " ms", " s"]) : "–";

/** @param {number} bytes */
export const byteSize = (bytes) => scaled(bytes, [" B", " kB", " MB", " GB", " TB", " PB"]);

/** @param {number} giga */
export const flopRate = (giga) =>
  scaled(giga * 1e3, [" MFLOP/s", " GFLOP/s", " TFLOP/s", " PFLOP/s"]);

/** @param {number} giga */
export const byteRate = (giga) => scaled(giga * 1e3, [" MB/s", " GB/s", " TB/s"]);

/** @param {number} value */
export const compact = (value) => scaled(value, ["", " k", " M", " G", " T"]);

/** @param {NumberOrNull} part @param {NumberOrNull} whole */
export const share = (part, whole) => (part && whole ? part / whole : 0);

/** Shows 0.0% and 100.0% only when they are exact.
 * @param {NumberOrNull} part @param {NumberOrNull} whole */
export function percent(part, whole) {
  if (part === null || !whole) return "–";
  const tenths = Math.round((1000 * part) / whole);
  if (tenths === 0 && part > 0) return "<0.1%";
  return tenths === 1000 && part < whole ? ">99.9%" : `${(tenths / 10).toFixed(1)}%`;
}

/** @param {number} low @param {number} high */
export const interval = (low, high) =>
  low >= high ? grouped(high) : `${grouped(low)}–${grouped(high)}`;
