// Sends this process's model calls through the gateway. `run` is defined above this text.
/* global run */

const METERED = /^(.*?)(\/(?:chat\/completions|responses|responses\/compact|messages))$/;
// Gemini, Vertex, Bedrock, Vercel's gateway and Ollama.
const UNMETERED =
  /(:(stream)?(generateContent|rawPredict)|\/model\/.+\/(converse|invoke)[a-z-]*|\/language-model|\/api\/chat)$/i;

const directFetch = globalThis.fetch;
const extraBases = new Map();

// Throws the run's refusal.
async function ask(question, subject) {
  const answer = await directFetch(`${run.hook}/${question}`, { method: "POST", body: subject });
  const text = await answer.text();
  if (!answer.ok) throw new Error(`steadygate: ${text}`);
  return text;
}

// The key in an SDK's variable belongs with the base URL in that SDK's variable.
function usesSdkVariables(base, headers) {
  const key = headers.get("x-api-key") ?? headers.get("authorization")?.replace(/^Bearer /, "");
  const isInVariable = (name) => key && key === process.env[name];
  return run.sdks.some((sdk) => sdk.base === base && sdk.keyVariables.some(isInVariable));
}

// The URL to call instead, if this POST is a model call.
async function throughGateway(url, headers) {
  const [, basePath, endpoint] = METERED.exec(url.pathname) ?? [];
  // MCP servers have a /messages too.
  if (!endpoint || (endpoint === "/messages" && !headers.has("anthropic-version"))) {
    if (UNMETERED.test(url.pathname)) await ask("unmetered", url.host);
    return undefined;
  }
  const base = url.origin + basePath;
  const isAtGateway = url.origin === new URL(run.gateway).origin;
  if (isAtGateway && basePath.startsWith("/s/")) return undefined;
  if (isAtGateway || usesSdkVariables(base, headers)) return `${run.gateway}/v1${endpoint}${url.search}`;
  if (!extraBases.has(base)) extraBases.set(base, await ask("extra_base", base));
  return extraBases.get(base) + endpoint + url.search;
}

async function gatewayFetch(input, init) {
  const request = input instanceof Request ? input : undefined;
  if ((init?.method ?? request?.method)?.toUpperCase() !== "POST") return directFetch(input, init);
  const headers = new Headers(init?.headers ?? request?.headers);
  const url = await throughGateway(new URL(request?.url ?? input), headers);
  if (!url) return directFetch(input, init);
  return directFetch(request ? new Request(url, request) : url, init);
}

globalThis.fetch = Object.assign(gatewayFetch, directFetch);

// A client that cannot open a WebSocket for its model calls falls back to HTTP.
globalThis.WebSocket &&= new Proxy(globalThis.WebSocket, {
  construct(target, parameters, subclass) {
    if (METERED.test(new URL(parameters[0]).pathname)) throw new Error("steadygate: calls go over HTTP");
    return Reflect.construct(target, parameters, subclass);
  },
});
