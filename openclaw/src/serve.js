// A client of one long-lived `btw serve`.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";

/** @typedef {{ event: string, payload: any }} SideEvent */
/** @typedef {{ text: string, isError: boolean, error?: { code: string } }} SideResult */
/** @typedef {{ resolve: (value: any) => void, reject: (error: Error) => void }} Waiter */

/**
 * Text that was cut through an emoji is no Unicode, and btw would refuse the whole call.
 * @param {string} _key
 * @param {unknown} value
 */
const wellFormed = (_key, value) => (typeof value === "string" ? value.toWellFormed() : value);

export class Serve {
  /** Whether the process can still take calls. */
  alive = true;
  #child;
  #isRetired = false;
  /** @type {Map<string, Waiter>} */
  #calls = new Map();
  /** @type {Map<string, Waiter & { onEvent: (event: SideEvent) => void }>} */
  #runs = new Map();

  /**
   * @param {string} command
   * @param {string[]} options
   */
  constructor(command, options) {
    this.#child = spawn(command, ["serve", ...options]);
    let lastWords = "";
    this.#child.stderr.setEncoding("utf8").on("data", (text) => (lastWords = text.trim()));
    this.#child.on("error", (error) =>
      this.#die(`${command} cannot be run (${error.message}); install the package, which holds it`),
    );
    this.#child.on("close", () => this.#die(`btw serve has exited. ${lastWords}`.trim()));
    // A failed write is followed by one of the two events above.
    this.#child.stdin.on("error", () => {});
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#receive(line));
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  call(method, params) {
    return new Promise((resolve, reject) => {
      if (!this.alive) throw new Error("btw serve has exited");
      const id = randomUUID();
      this.#calls.set(id, { resolve, reject });
      this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params }, wellFormed)}\n`);
    });
  }

  /**
   * Asks a question, and passes on every event but the result.
   * @param {{ runId: string } & Record<string, unknown>} params
   * @param {(event: SideEvent) => void} onEvent
   * @returns {Promise<SideResult>}
   */
  ask(params, onEvent) {
    return new Promise((resolve, reject) => {
      this.#runs.set(params.runId, { resolve, reject, onEvent });
      this.call("side.ask", params).catch(reject);
    }).finally(() => {
      this.#runs.delete(params.runId);
      if (this.#isRetired) this.closeWhenIdle();
    });
  }

  closeWhenIdle() {
    this.#isRetired = true;
    if (this.#runs.size === 0) this.#close();
  }

  /** btw cancels its questions and stops its Codex when its input ends. */
  #close() {
    this.alive = false;
    this.#child.stdin.end();
  }

  /** @param {string} line */
  #receive(line) {
    try {
      const { id, result, error, params } = JSON.parse(line);
      const [call, run] = [this.#calls.get(id), this.#runs.get(params?.result.payload.runId)];
      this.#calls.delete(id);
      if (error) call?.reject(new Error(error.message));
      else if (call) call.resolve(result);
      else if (params?.result.event === "chat.side_result") run?.resolve(params.result.payload);
      else run?.onEvent(params.result);
    } catch {
      // An exception here would take the Gateway down.
      this.#close();
      this.#die("btw serve sent something unexpected");
    }
  }

  /** @param {string} reason */
  #die(reason) {
    this.alive = false;
    for (const waiter of [...this.#calls.values(), ...this.#runs.values()]) waiter.reject(new Error(reason));
    this.#calls.clear();
  }
}
