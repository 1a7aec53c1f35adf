// Answers /btw through btw where it can do as a main turn does, and leaves it to OpenClaw's built-in otherwise.

import { Dispatcher } from "./src/dispatcher.js";
import { checkPlatform } from "./src/support.js";

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */

export default {
  id: "btw",
  name: "btw",
  /** @param {OpenClawPluginApi} api */
  register(api) {
    checkPlatform(api.rootDir ?? import.meta.dirname);
    const dispatcher = new Dispatcher(api);
    api.registerService({
      id: "btw",
      start: (service) => dispatcher.start(service.gatewayEvents),
      stop: () => dispatcher.stop(),
    });
    api.agent.events.registerAgentEventSubscription({
      id: "btw-threads",
      streams: ["lifecycle", "codex_app_server.lifecycle"],
      handle: (event) => dispatcher.observe(event),
    });
    api.on("reply_dispatch", (event, context) => dispatcher.dispatch(event, context));
  },
};
