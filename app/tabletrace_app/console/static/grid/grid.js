// A table of any size. Only the cells in view are in the page.

import { copy } from "../ui/code.js";
import { button } from "../ui/controls.js";
import { fill, h, newId } from "../ui/dom.js";
import { exact, figure, isNumeric } from "../ui/numbers.js";
import { clipped } from "../ui/wording.js";
import { Scrolling } from "./scrolling.js";
import { edgesOf, naturalWidths } from "./widths.js";

/** @typedef {{name: string, type: string, about: string, write: (value: unknown) => string}} GridColumn */

// grid.css has the same two heights.
const ROW = 30;
const HEADER = 46;

/**
 * @param {{name: string, type: string, unit?: string}} column
 * @param {GridColumn["write"]} [write]
 * @returns {GridColumn}
 */
export function gridColumn({ name, type, unit }, write = exact) {
  return { name, type, about: unit ? `${type} · ${unit}` : type, write };
}

export class Grid {
  #active = null;
  #activeId = newId();
  #drawn = "";
  #isLoading = false;
  #hasFailed = false;
  #isRevealing = false;
  #sample = [];
  #widths;
  #edges;
  #gutter;
  #scrolling;
  #spec;
  #head = h("div.grid-head", { role: "rowgroup" });
  #body = h("div.grid-body", { role: "rowgroup" });
  #window = h("div.grid-window", this.#head, this.#body);
  #sizer = h("div", this.#window);
  #scroller = h("div.grid-scroller", { role: "grid", tabindex: 0 }, this.#sizer);
  #status = h("div.grid-status");
  element = h("div.grid", this.#scroller, this.#status);

  /**
   * @param {object} spec
   * @param {string} spec.label
   * @param {GridColumn[]} spec.columns
   * @param {import("./rows.js").Rows} spec.rows
   * @param {number} [spec.visibleRows]
   * @param {(row: number) => string} [spec.rowName]
   * @param {string} [spec.longestName] Of a row. By default the last one's.
   * @param {(row: number, column: number) => boolean} [spec.isMarked]
   */
  constructor(spec) {
    this.#spec = { visibleRows: 12, rowName: (row) => figure(row + 1), isMarked: () => false, ...spec };
    const { label, columns, rows, visibleRows, rowName, longestName } = this.#spec;
    const scroller = this.#scroller;
    scroller.setAttribute("aria-label", label);
    scroller.ariaRowCount = rows.count + 1;
    scroller.ariaColCount = columns.length + 1;
    scroller.style.maxHeight = `${HEADER + visibleRows * ROW}px`;
    scroller.addEventListener("keydown", (event) => this.#onKey(event));
    scroller.addEventListener("click", (event) => this.#onClick(event));
    this.#gutter = 28 + 7 * Math.max(2, rows.count ? (longestName ?? rowName(rows.count - 1)).length : 0);
    this.#widths = naturalWidths(columns, []);
    this.#scrolling = new Scrolling(scroller, this.#sizer, HEADER + rows.count * ROW, () => this.#draw());
    let isNew = true;
    new ResizeObserver(() => {
      if (!scroller.clientWidth) return;
      this.#measure();
      if (isNew && this.#active) this.select(...this.#active, true);
      isNew = false;
    }).observe(scroller);
  }

  /** Makes a cell the active one, and brings it into view. @param {number} row @param {number} column */
  select(row, column, centred = false) {
    const { rows, columns } = this.#spec;
    if (!rows.count) return;
    row = Math.max(0, Math.min(row, rows.count - 1));
    column = Math.max(0, Math.min(column, columns.length - 1));
    this.#active = [row, column];
    this.#isRevealing = !rows.at(row);
    if (!this.#edges) return;
    const { clientHeight, clientWidth, scrollLeft } = this.#scroller;
    const [left, right] = this.#edges.slice(column);
    this.#scroller.scrollLeft = Math.min(left, Math.max(scrollLeft, right + this.#gutter - clientWidth));
    const room = clientHeight - HEADER - ROW;
    const nearest = Math.min(row * ROW, Math.max(this.#scrolling.top, row * ROW - room));
    const isFar = centred && nearest !== this.#scrolling.top;
    this.#scrolling.moveTo(isFar ? (row - Math.floor(room / ROW / 3)) * ROW : nearest);
  }

  #measure() {
    const { clientWidth, clientHeight } = this.#scroller;
    this.#edges = edgesOf(this.#widths, clientWidth - this.#gutter);
    this.#sizer.style.width = `${this.#gutter + this.#edges.at(-1)}px`;
    Object.assign(this.#window.style, { width: `${clientWidth}px`, height: `${clientHeight}px` });
    this.#drawn = "";
    this.#draw();
  }

  #draw() {
    if (!this.#edges) return;
    const { rows } = this.#spec;
    const { scrollLeft, clientWidth, clientHeight } = this.#scroller;
    const { top } = this.#scrolling;
    const shown = range(Math.floor(top / ROW), Math.min(rows.count, Math.ceil((top + clientHeight - HEADER) / ROW)));
    const loaded = shown.map(rows.at).filter(Boolean);
    if (this.#widen(loaded)) return;
    const after = this.#edges.findIndex((edge) => edge >= scrollLeft + clientWidth - this.#gutter);
    const first = Math.max(0, this.#edges.findIndex((edge) => edge > scrollLeft) - 1);
    const places = range(first, after < 0 ? this.#widths.length : after);
    this.#window.style.setProperty("--left", `${this.#edges[first] - scrollLeft}px`);
    this.#body.style.top = `${HEADER - (top % ROW)}px`;
    if (loaded.length < shown.length) this.#load(shown[0], shown.at(-1));

    const state = [shown[0], shown.length, loaded.length, first, after, this.#active].join();
    if (state === this.#drawn) return;
    this.#drawn = state;
    fill(
      this.#head,
      this.#line(
        0,
        "Row",
        places.map((place) => this.#header(place)),
      ),
    );
    fill(
      this.#body,
      shown.map((row) => this.#row(row, places)),
    );
    if (this.#active) this.#scroller.setAttribute("aria-activedescendant", this.#activeId);
    if (!this.#hasFailed) fill(this.#status, this.#describeActive());
  }

  /** Columns only grow, to fit the rows that have been seen, so that scrolling does not make them jitter. */
  #widen(sample) {
    if (sample[0] === this.#sample[0] && sample.length === this.#sample.length) return false;
    this.#sample = sample;
    const needed = naturalWidths(this.#spec.columns, sample);
    if (needed.every((width, place) => width <= this.#widths[place])) return false;
    this.#widths = needed.map((width, place) => Math.max(width, this.#widths[place]));
    this.#measure();
    return true;
  }

  /** One load at a time, so that a drag across the table asks only for where it has got to. */
  async #load(first, last) {
    if (this.#isLoading || this.#hasFailed) return;
    this.#isLoading = true;
    try {
      await this.#spec.rows.load(first, last);
    } catch (error) {
      this.#hasFailed = true;
      const retry = () => {
        this.#hasFailed = false;
        this.#measure();
      };
      fill(
        this.#status,
        h("span.bad", { role: "alert" }, error.message),
        button("Try again", retry, { kind: "quiet" }),
      );
    }
    this.#isLoading = false;
    if (!this.element.isConnected) return;
    this.#draw();
    // The columns may have grown, and pushed the active cell out of view.
    if (this.#isRevealing && this.#spec.rows.at(this.#active[0])) this.select(...this.#active);
  }

  #line(index, name, cells, isMarked = false) {
    const role = index ? "rowheader" : "columnheader";
    const gutter = h("div.grid-gutter", { role, "aria-colindex": 1, style: { width: `${this.#gutter}px` } }, name);
    const attributes = { role: "row", "aria-rowindex": index + 1, class: isMarked && "has-marks" };
    return h("div.grid-row", attributes, gutter, h("div.grid-cells", { role: "none" }, cells));
  }

  #box(place, role, classes) {
    const width = `${this.#edges[place + 1] - this.#edges[place]}px`;
    const alignment = isNumeric(this.#spec.columns[place].type) && "figure";
    return { role, "aria-colindex": place + 2, class: [alignment, ...classes], style: { width } };
  }

  #header(place) {
    const { name, about } = this.#spec.columns[place];
    const attributes = { ...this.#box(place, "columnheader", []), title: name };
    return h("div.grid-cell", attributes, h("strong", clipped(name, 200)), h("small", about));
  }

  #row(row, places) {
    const { rows, columns, rowName, isMarked } = this.#spec;
    const values = rows.at(row);
    const cells = places.map((place) => {
      const isActive = this.#active?.[0] === row && this.#active[1] === place;
      const classes = [!values && "waiting", isMarked(row, place) && "marked"];
      const attributes = { ...this.#box(place, "gridcell", classes), ...(isActive && { id: this.#activeId }) };
      const text = values ? clipped(columns[place].write(values[place]), 200) : "";
      return h(
        "div.grid-cell",
        { ...attributes, "aria-selected": isActive },
        isMarked(row, place) ? h("mark", text) : text,
      );
    });
    return this.#line(
      row + 1,
      rowName(row),
      cells,
      places.some((place) => isMarked(row, place)),
    );
  }

  #describeActive() {
    const { rows, columns, rowName } = this.#spec;
    if (!rows.count) return h("span.muted", "No rows");
    if (!this.#active) return h("span.muted", "Select a cell to see all of it.");
    const [row, place] = this.#active;
    const value = rows.at(row)?.[place];
    const whole = value === null ? h("em.muted", "blank") : h("span.grid-value", clipped(exact(value), 5000));
    return [h("span.muted", `Row ${rowName(row)} · ${clipped(columns[place].name, 60)}`), whole];
  }

  #onClick({ target }) {
    const cell = target.closest("[role=gridcell]");
    if (cell) this.select(cell.closest("[role=row]").ariaRowIndex - 2, cell.ariaColIndex - 2);
  }

  #onKey(event) {
    const [row, place] = this.#active ?? [Math.ceil(this.#scrolling.top / ROW), 0];
    const far = event.ctrlKey || event.metaKey;
    if (far && event.key === "c" && this.#active && getSelection().isCollapsed) {
      copy(exact(this.#spec.rows.at(row)?.[place]), "the cell");
    }
    const step = this.#active ? (far ? Infinity : 1) : 0;
    const leap = this.#spec.visibleRows - 1;
    const target = {
      ArrowUp: [row - step, place],
      ArrowDown: [row + step, place],
      ArrowLeft: [row, place - step],
      ArrowRight: [row, place + step],
      PageUp: [row - leap, place],
      PageDown: [row + leap, place],
      Home: [far ? 0 : row, 0],
      End: [far ? Infinity : row, Infinity],
    }[event.key];
    if (!target || event.altKey) return;
    event.preventDefault();
    this.select(...target);
  }
}

function range(start, end) {
  return Array.from({ length: Math.max(0, end - start) }, (_, at) => start + at);
}
