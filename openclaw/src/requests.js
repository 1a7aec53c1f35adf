// Answers what the child asks of its Gateway.

import { AsyncLocalStorage } from "node:async_hooks";

import { isApproved } from "./approvals.js";
import { renewedToken } from "./login.js";
import { Toolbox } from "./tools.js";

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
/** @import { Login } from "./login.js" */
/** @import { Responder } from "./question.js" */
/** @import { Sender } from "./sender.js" */
/** @import { Serve } from "./serve.js" */
/** @import { Situation } from "./situation.js" */

/**
 * @typedef {object} Run One question.
 * @property {string} runId
 * @property {Situation} situation
 * @property {Sender} sender
 * @property {AbortSignal} signal Fires when it ends, for any reason.
 */

/**
 * @param {OpenClawPluginApi} api
 * @param {Run} run
 * @param {{ serve: Serve, spec: { threadId: string }, login: Login | undefined }} child
 * @returns {Responder}
 */
export function responder(api, run, { serve, spec, login }) {
  const toolbox = new Toolbox(run);
  /** @param {unknown} params */
  const isGrantedUnasked = (params) =>
    serve.call("openclaw.isGrantedUnasked", { situation: run.situation, threadId: spec.threadId, params });
  /** @type {Responder} */
  const respond = async ({ kind, summary, params }) => {
    try {
      if (kind === "tool_call") return await toolbox.call(params);
      if (kind === "approval") return (await isGrantedUnasked(params)) || (await isApproved(run, summary));
      if (kind === "token_refresh") return await renewedToken(api, run.situation, login);
    } catch (error) {
      if (!run.signal.aborted) api.logger.warn(`btw: the child's ${kind} request is declined. ${error}`);
    }
    return false;
  };
  // OpenClaw keeps a caller's authority in the async context. A request arrives in that of whoever started btw, and
  // must run in the asker's.
  return AsyncLocalStorage.bind(respond);
}
