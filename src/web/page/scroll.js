// Keeps a box at its end until the reader scrolls up, and then keeps the reader's place.

export class Scroller {
  #box;
  #content;
  #isFollowing = true;
  #lastTop = 0;
  #lastSize = "";

  /**
   * @param {HTMLElement} box
   * @param {HTMLElement} content Its only child, which holds what is shown.
   */
  constructor(box, content) {
    this.#box = box;
    this.#content = content;
    const size = () => `${box.clientWidth}x${box.clientHeight}`;
    box.addEventListener("scroll", () => {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
      // Growing content and a shrinking box also leave the end out of view. Only the reader moves up in an unchanged box.
      const isByReader = box.scrollTop < this.#lastTop && size() === this.#lastSize;
      this.#isFollowing = isAtEnd || (this.#isFollowing && !isByReader);
      this.#lastTop = box.scrollTop;
    });
    const resized = new ResizeObserver(() => {
      this.#lastSize = size();
      if (this.#isFollowing) this.toEnd();
    });
    resized.observe(box);
    resized.observe(content);
  }

  /** Where the reader is, or nothing while the box follows its end. */
  get place() {
    return this.#isFollowing ? undefined : this.#lastTop;
  }

  /** @param {number | undefined} top */
  set place(top) {
    this.#isFollowing = top === undefined;
    this.#box.scrollTop = top ?? this.#box.scrollHeight;
    this.#lastTop = this.#box.scrollTop;
  }

  toEnd() {
    this.place = undefined;
  }

  /**
   * Makes a change, and keeps the element with a `data-id` that is being read where it is.
   * @param {() => void} change
   */
  keepingPlace(change) {
    if (this.#isFollowing) return change();
    const all = () => [...this.#content.querySelectorAll("[data-id]")];
    const top = (/** @type {Element} */ node) => node.getBoundingClientRect().top;
    const read = all().find((node) => node.getBoundingClientRect().bottom > top(this.#box));
    const before = read ? top(read) : 0;
    change();
    const again = all().find((node) => node.getAttribute("data-id") === read?.getAttribute("data-id"));
    if (again) this.place = this.#box.scrollTop + top(again) - before;
  }
}
