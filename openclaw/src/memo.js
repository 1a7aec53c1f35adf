// Remembers what is costly to work out and changes only with OpenClaw's config.

const CAPACITY = 1000;

/** @template T */
export class Memo {
  /** @type {WeakMap<object, Map<string, T>>} OpenClaw replaces its config object on every change. */
  #byConfig = new WeakMap();

  /**
   * @param {object} config
   * @param {unknown} inputs All else that the value depends on.
   * @param {() => T} compute
   */
  get(config, inputs, compute) {
    const values = this.#byConfig.get(config) ?? new Map();
    this.#byConfig.set(config, values);
    if (values.size >= CAPACITY) values.clear();
    const key = JSON.stringify(inputs);
    if (!values.has(key)) values.set(key, compute());
    return /** @type {T} */ (values.get(key));
  }
}
