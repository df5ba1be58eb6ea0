/* global ask */

const METERED_APIS = new Set([
  "anthropic-messages",
  "azure-openai-responses",
  "mistral-conversations",
  "openai-codex-responses",
  "openai-completions",
  "openai-responses",
  // It stands for another model, which is chosen later.
  "pi-virtual",
]);

// Some other APIs do not use `fetch`. An error thrown here would not stop the call.
export default (pi) =>
  pi.on("before_provider_request", async (_, context) => {
    if (METERED_APIS.has(context.model.api)) return;
    await ask("unmetered", context.model.provider).catch((refusal) => {
      context.ui.notify(refusal.message, "error");
      context.abort();
    });
  });
