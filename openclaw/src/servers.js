// The `btw serve` processes: one for each Codex home, environment and login in use.

import { Serve } from "./serve.js";

const IDLE_MS = 30 * 60_000;

export class Servers {
  /** @type {Map<string, { serve: Serve, idle: NodeJS.Timeout }>} */
  #byKey = new Map();

  /**
   * @param {string} program
   * @param {string} launch From `launchOf`.
   * @param {string} [profileId] Two logins must not share a process, or one could replace the other mid-question.
   */
  get(program, launch, profileId) {
    const key = JSON.stringify([program, launch, process.env, profileId]);
    const running = this.#byKey.get(key);
    if (running?.serve.alive) {
      running.idle.refresh();
      return running.serve;
    }
    this.#retire(key);
    const serve = new Serve(program, ["--openclaw", launch]);
    this.#byKey.set(key, { serve, idle: setTimeout(() => this.#retire(key), IDLE_MS).unref() });
    return serve;
  }

  /** Questions under way still get their answers. */
  retireAll() {
    for (const key of this.#byKey.keys()) this.#retire(key);
  }

  /** @param {string} key */
  #retire(key) {
    const running = this.#byKey.get(key);
    clearTimeout(running?.idle);
    running?.serve.closeWhenIdle();
    this.#byKey.delete(key);
  }
}
