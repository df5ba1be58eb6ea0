"""Runs a tool loop with each Python SDK's stream helper, on upstreams of the other dialects.

Usage: translated.py BASE_URL. A model is named for the dialect of its upstream.
"""

import json
import sys
from typing import Any

import anthropic
import openai

BASE_URL = sys.argv[1]
SCHEMA: dict[str, object] = {"type": "object", "properties": {"path": {"type": "string"}}}
EXPECTED = [
    {"text": 'Reading "both" €', "calls": [["c1", {"path": "a\n"}], ["c2", {}]], "tokens": 1100},
    {"text": "Done.", "calls": [], "tokens": 1100},
]

oai = openai.OpenAI(base_url=f"{BASE_URL}/v1", api_key="dummy", max_retries=0)
ant = anthropic.Anthropic(base_url=BASE_URL, api_key="dummy", max_retries=0)

Turn = dict[str, object]


def chat(model: str, history: list[Any]) -> Turn:
    with oai.chat.completions.stream(
        model=model,
        messages=history,
        tools=[{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}],
        stream_options={"include_usage": True},
    ) as stream:
        completion = stream.get_final_completion()

    message = completion.choices[0].message
    calls = [[call.id, json.loads(call.function.arguments)] for call in message.tool_calls or []]
    history.append(message.to_dict())
    history += [{"role": "tool", "tool_call_id": id, "content": "ok"} for id, _ in calls]
    tokens = completion.usage and completion.usage.total_tokens
    return {"text": message.content, "calls": calls, "tokens": tokens}


def responses(model: str, history: list[Any]) -> Turn:
    with oai.responses.stream(
        model=model,
        input=history,
        tools=[{"type": "function", "name": "read", "parameters": SCHEMA, "strict": False}],
    ) as stream:
        response = stream.get_final_response()

    items = [item for item in response.output if item.type == "function_call"]
    calls = [[item.call_id, json.loads(item.arguments)] for item in items]
    history += [item.to_dict() for item in response.output]
    history += [{"type": "function_call_output", "call_id": id, "output": "ok"} for id, _ in calls]
    tokens = response.usage and response.usage.total_tokens
    return {"text": response.output_text, "calls": calls, "tokens": tokens}


def messages(model: str, history: list[Any]) -> Turn:
    with ant.messages.stream(
        model=model,
        max_tokens=100,
        messages=history,
        tools=[{"name": "read", "input_schema": SCHEMA}],
    ) as stream:
        message = stream.get_final_message()

    calls = [[block.id, block.input] for block in message.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": id, "content": "ok"} for id, _ in calls]
    history.append({"role": "assistant", "content": message.content})
    history.append({"role": "user", "content": results})

    usage = message.usage
    tokens = usage.input_tokens + (usage.cache_read_input_tokens or 0) + usage.output_tokens
    text = "".join(block.text for block in message.content if block.type == "text")
    return {"text": text, "calls": calls, "tokens": tokens}


CLIENTS = [chat, responses, messages]
for take_turn in CLIENTS:
    for upstream in [client.__name__ for client in CLIENTS if client != take_turn]:
        conversation: list[Any] = [{"role": "user", "content": "Read both."}]
        turns = [take_turn(upstream, conversation) for _ in EXPECTED]
        assert turns == EXPECTED, f"{take_turn.__name__} on {upstream} got {turns}"
