// A vertical position in content of any height.

// Firefox lays out nothing taller than 17 million pixels, and Chromium 33 million, less when zoomed in.
const TALLEST = 4_000_000;
const LINE = 30;

/**
 * Past TALLEST the scroll bar is a scaled picture of the position, and the wheel moves the position itself,
 * so that a notch still goes a few rows.
 */
export class Scrolling {
  top = 0;
  #scroller;
  #height;
  #onMove;
  #scrollTopSet = 0;

  /** @param {HTMLElement} scroller @param {HTMLElement} sizer @param {number} height @param {() => void} onMove */
  constructor(scroller, sizer, height, onMove) {
    this.#scroller = scroller;
    this.#height = height;
    this.#onMove = onMove;
    sizer.style.height = `${Math.min(height, TALLEST)}px`;
    scroller.addEventListener("scroll", () => this.#follow());
    if (height > TALLEST) scroller.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** @param {number} top */
  moveTo(top) {
    this.top = Math.max(0, Math.min(top, this.#range));
    this.#scroller.scrollTop = this.#range && (this.top / this.#range) * this.#barRange;
    this.#scrollTopSet = this.#scroller.scrollTop;
    this.#onMove();
  }

  get #range() {
    return Math.max(0, this.#height - this.#scroller.clientHeight);
  }

  get #barRange() {
    return Math.max(1, this.#scroller.scrollHeight - this.#scroller.clientHeight);
  }

  #follow() {
    const { scrollTop } = this.#scroller;
    if (scrollTop !== this.#scrollTopSet) {
      this.top = scrollTop > this.#barRange - 1 ? this.#range : (scrollTop / this.#barRange) * this.#range;
      this.#scrollTopSet = scrollTop;
    }
    this.#onMove();
  }

  #wheel(event) {
    const isAtTheEnd = event.deltaY < 0 ? this.top === 0 : this.top === this.#range;
    if (event.ctrlKey || event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY) || isAtTheEnd) return;
    event.preventDefault();
    this.moveTo(this.top + event.deltaY * [1, LINE, this.#scroller.clientHeight][event.deltaMode]);
  }
}
