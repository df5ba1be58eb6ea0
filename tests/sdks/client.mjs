// Calls a gateway with the official Node SDK. Usage: node client.mjs BASE_URL EXPECTED_TEXT
import assert from "node:assert/strict";
import process from "node:process";

import OpenAI from "openai";

const [baseUrl, expected] = process.argv.slice(2);
const client = new OpenAI({ baseURL: `${baseUrl}/v1`, apiKey: "dummy", maxRetries: 0 });
const messages = [{ role: "user", content: "hi" }];

async function join(stream, textOf) {
  let text = "";
  for await (const event of await stream) text += textOf(event) ?? "";
  return text;
}

const whole = [
  async (model) => (await client.chat.completions.create({ model, messages })).choices[0].message.content,
  async (model) => (await client.responses.create({ model, input: "hi" })).output_text,
];

const streamed = [
  (model) =>
    join(client.chat.completions.create({ model, messages, stream: true }), (chunk) => chunk.choices[0].delta.content),
  (model) => client.chat.completions.stream({ model, messages }).finalContent(),
  (model) => join(client.responses.create({ model, input: "hi", stream: true }), (event) => event.delta),
  async (model) => (await client.responses.stream({ model, input: "hi" }).finalResponse()).output[0].content[0].text,
];

for (const call of [...whole, ...streamed]) {
  assert.equal(await call("m"), expected, String(call));
}

for (const call of streamed) {
  assert.equal(await call("has-ids"), expected, String(call));
  for (const model of ["ends-early", "resets", "errs"]) {
    await assert.rejects(call(model), /incomplete|it broke/, `${call} on ${model}`);
  }
}
