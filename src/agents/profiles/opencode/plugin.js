/* global ask */

const METERED_PACKAGES =
  /^@(ai-sdk\/(alibaba|anthropic|azure|cerebras|deepinfra|deepseek|github-copilot|groq|mistral|openai|openai-compatible|perplexity|togetherai|vercel|xai)|openrouter\/ai-sdk-provider)(@.*)?$/;

// These were for opencode's own start, and not for the commands that it runs.
for (const name of process.env.STEADYGATE_START_ONLY?.split(" ") ?? []) delete process.env[name];

export default async () => ({
  "chat.params": async ({ model }) => {
    if (!METERED_PACKAGES.test(model.api.npm)) await ask("unmetered", model.providerID);
  },
});
