// Runs a tool loop with each Node SDK's stream helper, on upstreams of the other dialects.
// Usage: node translated.mjs BASE_URL. A model is named for the dialect of its upstream.
import assert from "node:assert/strict";
import process from "node:process";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const baseUrl = process.argv[2];
const openai = new OpenAI({ baseURL: `${baseUrl}/v1`, apiKey: "dummy", maxRetries: 0 });
const anthropic = new Anthropic({ baseURL: baseUrl, apiKey: "dummy", maxRetries: 0 });

const schema = { type: "object", properties: { path: { type: "string" } } };
const expected = [
  { text: 'Reading "both" €', calls: [["c1", { path: "a\n" }], ["c2", {}]], tokens: 1100 },
  { text: "Done.", calls: [], tokens: 1100 },
];

async function chat(model, history) {
  const tools = [{ type: "function", function: { name: "read", parameters: schema } }];
  const request = { model, messages: history, tools, stream_options: { include_usage: true } };
  const { choices, usage } = await openai.chat.completions.stream(request).finalChatCompletion();

  const { message } = choices[0];
  const calls = (message.tool_calls ?? []).map((call) => [call.id, JSON.parse(call.function.arguments)]);
  history.push(message, ...calls.map(([id]) => ({ role: "tool", tool_call_id: id, content: "ok" })));
  return { text: message.content, calls, tokens: usage.total_tokens };
}

async function responses(model, history) {
  const tools = [{ type: "function", name: "read", parameters: schema }];
  const { output, usage } = await openai.responses.stream({ model, input: history, tools }).finalResponse();

  const items = output.filter((item) => item.type === "function_call");
  const calls = items.map((item) => [item.call_id, JSON.parse(item.arguments)]);
  history.push(...output, ...calls.map(([id]) => ({ type: "function_call_output", call_id: id, output: "ok" })));
  const text = output.find((item) => item.type === "message").content[0].text;
  return { text, calls, tokens: usage.total_tokens };
}

async function messages(model, history) {
  const request = { model, max_tokens: 100, messages: history, tools: [{ name: "read", input_schema: schema }] };
  const { content, usage } = await anthropic.messages.stream(request).finalMessage();

  const calls = content.filter((block) => block.type === "tool_use").map((block) => [block.id, block.input]);
  const results = calls.map(([id]) => ({ type: "tool_result", tool_use_id: id, content: "ok" }));
  history.push({ role: "assistant", content }, { role: "user", content: results });
  const tokens = usage.input_tokens + usage.cache_read_input_tokens + usage.output_tokens;
  return { text: content.find((block) => block.type === "text").text, calls, tokens };
}

const clients = [chat, responses, messages];
for (const takeTurn of clients) {
  for (const { name: upstream } of clients.filter((client) => client !== takeTurn)) {
    const history = [{ role: "user", content: "Read both." }];
    for (const turn of expected) {
      assert.deepEqual(await takeTurn(upstream, history), turn, `${takeTurn.name} on ${upstream}`);
    }
  }
}
