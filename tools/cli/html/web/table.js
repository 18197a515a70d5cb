// A table that sorts and searches all its rows, but draws only a page of them at a time.
import { button, h, setChildren } from "./dom.js";
import { counted, grouped, share } from "./numbers.js";
import { idleShare, meter, shareMeter } from "./parts.js";

const collator = new Intl.Collator("en", { numeric: true });

/** Unknown values go last in both directions.
 * @template Row @param {Row[]} rows @param {NonNullable<Column<Row>["key"]>} key @param {number} sign */
function sorted(rows, key, sign) {
  const keyed = rows.map((row) => ({ row, value: key(row) }));
  keyed.sort(({ value: a }, { value: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return sign * (typeof a === "string" ? collator.compare(a, String(b)) : a - Number(b));
  });
  return keyed.map(({ row }) => row);
}

/** Says when a narrow window hides the "minor" columns, and when the others do not fit.
 * @param {HTMLTableElement} drawn */
function withColumnCues(drawn) {
  const minor = drawn.querySelectorAll("th.minor").length;
  const all = h("input", { type: "checkbox" });
  all.addEventListener("change", () => drawn.classList.toggle("all-columns", all.checked));
  const scroller = h("div", { class: "scrolls" }, drawn);
  const cutOff = h("span", { class: "cut-off", hidden: true }, "Scroll sideways for the rest →");
  const observer = new ResizeObserver(() => {
    cutOff.hidden = scroller.scrollWidth <= scroller.clientWidth;
  });
  for (const element of [scroller, drawn]) observer.observe(element);
  const choice = minor > 0 && h("label", {}, all, ` Show ${counted(minor, "more column")}`);
  return [h("p", { class: "column-cues faint" }, choice, cutOff), scroller];
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(Column<Row> | false)[]} wanted
 * @param {{searchText?: (row: Row) => string, moreText?: (row: Row) => string, hint?: string, first?: NumberOrNull, sortedBy?: string}} options
 *   Rows that match only with their `moreText` come last.
 *   `first` is how many rows to draw at first. `rows` are already in descending order of `sortedBy`.
 */
export function table(rows, wanted, { searchText, moreText, hint, first, sortedBy } = {}) {
  const columns = wanted.filter((column) => column !== false);
  const body = h("tbody", {});
  const status = h("span", { class: "faint", role: "status" });
  const search = h("input", { type: "search", placeholder: hint, "aria-label": hint });
  const more = button({}, showMore, "Show more");
  /** @type {Map<Row, string[]>} */
  const texts = new Map();
  let order = rows;

  /** Without its `moreText`, and with it. @param {Row} row */
  const textsOf = (row) => {
    if (!texts.has(row)) {
      const text = searchText?.(row).toLowerCase() ?? "";
      texts.set(row, [text, `${text} ${moreText?.(row).toLowerCase() ?? ""}`]);
    }
    return texts.get(row) ?? [];
  };

  function draw(most = first ?? 100) {
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = (/** @type {number} */ nth) =>
      order.filter((row) => terms.every((term) => textsOf(row)[nth].includes(term)));
    const found = [...new Set([...matching(0), ...matching(1)])];
    /** @param {Row} row */
    const cells = (row) => columns.map(({ cell, style }) => h("td", { class: style }, cell(row)));
    setChildren(
      body,
      found.slice(0, most).map((row) => h("tr", {}, cells(row))),
    );
    more.hidden = found.length <= most;
    const count = `${grouped(body.rows.length)} of ${grouped(found.length)}`;
    if (found.length === 0) status.textContent = "Nothing matches.";
    else if (terms.length > 0) status.textContent = `${count} that match`;
    else status.textContent = more.hidden ? "" : count;
  }

  /** The focus moves to the first new row, because the button moves away or is hidden. */
  function showMore() {
    const shown = body.rows.length;
    draw(Math.max(2 * shown, 100));
    const row = body.rows[shown];
    row.tabIndex = -1;
    (row.querySelector("a") ?? row).focus();
  }

  const heads = columns.map(({ title, key, style }) => {
    const order = title === sortedBy && "descending";
    const head = h("th", { scope: "col", class: style, "aria-sort": order });
    return setChildren(head, key ? button({}, () => sortBy(head, key), title) : title);
  });

  /** @param {HTMLElement} head @param {NonNullable<Column<Row>["key"]>} key */
  function sortBy(head, key) {
    const was = head.getAttribute("aria-sort");
    const isDescending = was ? was === "ascending" : head.classList.contains("number");
    for (const each of heads) each.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    order = sorted(rows, key, isDescending ? -1 : 1);
    draw();
  }

  search.addEventListener("input", () => draw());
  draw();
  return h(
    "div",
    { class: "listing" },
    searchText && search,
    withColumnCues(h("table", {}, h("thead", {}, h("tr", {}, heads)), body)),
    h("footer", {}, more, status),
  );
}

/** A sortable column of numbers. @template Row @param {string} title @param {(row: Row) => NumberOrNull} key
 * @param {(value: number, row: Row) => Child} show @returns {Column<Row>} */
export function numeric(title, key, show, style = "") {
  /** @param {Row} row */
  const cell = (row) => {
    const value = key(row);
    return value === null ? "–" : show(value, row);
  };
  return { title, key, cell, style: `number ${style}` };
}

/** Leaves out a column that would be all dashes. @template Row @param {Row[]} rows @param {Column<Row>} column */
export const ifKnown = (rows, column) => rows.some((row) => column.key?.(row) !== null) && column;

/** @template Row @param {(row: Row) => NumberOrNull} key @param {NumberOrNull} whole */
export const shareColumn = (key, whole) => numeric("Share", key, (part) => shareMeter(part, whole));

/** @template {Waste} Row @param {string} title @param {(row: Row) => Line} lineOf */
export function idleColumn(title, lineOf) {
  const key = (/** @type {Row} */ row) => share(row.idle, row.total);
  return numeric(title, key, (part, row) => meter(part, idleShare(lineOf(row), row), "hot"));
}
