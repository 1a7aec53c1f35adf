// Takes /btw from OpenClaw's built-in where btw can answer it with nothing lost, and leaves it there otherwise.

import { Conversations } from "./src/conversations.js";
import { Dispatcher } from "./src/dispatcher.js";

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */

// OpenClaw calls `register` more than once in a process, so the state lives in the module.
const dispatcher = new Dispatcher(new Conversations());

export default {
  id: "btw",
  name: "btw",
  /** @param {OpenClawPluginApi} api */
  register(api) {
    api.registerService({
      id: "btw",
      start: (service) => dispatcher.start(service.gatewayEvents),
      stop: () => dispatcher.stop(),
    });
    api.agent.events.registerAgentEventSubscription({
      id: "btw-threads",
      streams: ["lifecycle", "codex_app_server.lifecycle"],
      handle: (event) => dispatcher.observe(api, event),
    });
    api.on("reply_dispatch", (event, context) => dispatcher.dispatch(api, event, context));
  },
};
