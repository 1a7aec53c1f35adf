// The login that a conversation's turns use, as btw takes it.

import {
  hasUsableOAuthCredential,
  isNonSecretApiKeyMarker,
  resolveOpenAICodexAuthIdentity,
  resolveProviderAuthProfileApiKey,
} from "openclaw/plugin-sdk/provider-auth";

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
/** @import { Situation } from "./situation.js" */

/**
 * @typedef {{ type: "apiKey", apiKey: string }
 *   | { type: "chatgptAuthTokens", accessToken: string, chatgptAccountId: string }} Login
 */

/**
 * Nothing, if Codex uses the login in the user's own Codex home.
 * @param {OpenClawPluginApi} api
 * @param {Situation} situation
 * @returns {Promise<Login | undefined>}
 */
export async function loginOf(api, situation) {
  const { config, codex, session } = situation;
  if (codex.appServer?.homeScope === "user") return;
  if (session.authProfileOverride) return profileLogin(api, situation, session.authProfileOverride);

  // OpenClaw notes a profile in the session. Without one, the key is the Gateway's own.
  const configured = config.models?.providers?.openai?.apiKey;
  const isMarker = typeof configured === "string" && isNonSecretApiKeyMarker(configured);
  const keys = new Set([isMarker ? undefined : configured, process.env.OPENAI_API_KEY?.trim()].filter(Boolean));
  const [apiKey] = keys;
  if (keys.size !== 1 || typeof apiKey !== "string") throw new Error("the conversation's login is not known");
  return { type: "apiKey", apiKey };
}

/**
 * @param {OpenClawPluginApi} api
 * @param {Situation} situation
 * @param {string} profileId
 * @returns {Promise<Login>}
 */
async function profileLogin(api, { config, agentDir }, profileId) {
  const read = () => api.runtime.modelAuth.ensureAuthProfileStore(agentDir).profiles[profileId];
  let profile = read();
  if (profile?.type === "oauth" && !hasUsableOAuthCredential(profile)) {
    // This refreshes the first profile in the order, under OpenClaw's lock, and saves it.
    const cfg = { ...config, auth: { ...config.auth, order: { openai: [profileId] } } };
    await resolveProviderAuthProfileApiKey({ provider: "openai", cfg, agentDir, profileTypes: ["oauth"] });
    profile = read();
  }
  if (profile?.provider !== "openai") throw new Error(`the auth profile ${profileId} is not one of OpenAI's`);
  if (profile.type === "api_key" && profile.key) return { type: "apiKey", apiKey: profile.key };

  const accessToken = profile.type === "oauth" ? profile.access : profile.type === "token" && profile.token;
  if (!accessToken) throw new Error(`the auth profile ${profileId} holds no secret that plugins can read`);
  const accountId = profile.type === "oauth" ? profile.accountId : undefined;
  const chatgptAccountId = accountId ?? resolveOpenAICodexAuthIdentity({ access: accessToken }).accountId;
  if (!chatgptAccountId) throw new Error(`the auth profile ${profileId} names no ChatGPT account`);
  return { type: "chatgptAuthTokens", accessToken, chatgptAccountId };
}

/**
 * The answer to Codex's request for a new token: OpenClaw's current one, if it is new and for the same account.
 * @param {OpenClawPluginApi} api
 * @param {Situation} situation
 * @param {Login | undefined} refused
 */
export async function renewedToken(api, situation, refused) {
  const current = await loginOf(api, situation);
  if (current?.type !== "chatgptAuthTokens" || refused?.type !== "chatgptAuthTokens") return false;
  const { accessToken, chatgptAccountId } = current;
  const isRenewal = accessToken !== refused.accessToken && chatgptAccountId === refused.chatgptAccountId;
  return isRenewal && { accessToken, chatgptAccountId };
}
