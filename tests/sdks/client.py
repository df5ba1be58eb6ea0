"""Calls a gateway with the official Python SDKs. Usage: client.py BASE_URL EXPECTED_TEXT"""

import sys
from collections.abc import Callable

import anthropic
import openai

BASE_URL, EXPECTED = sys.argv[1:]
BREAKING_MODELS = ["ends-early", "resets", "errs"]

oai = openai.OpenAI(base_url=f"{BASE_URL}/v1", api_key="dummy", max_retries=0)
ant = anthropic.Anthropic(base_url=BASE_URL, api_key="dummy", max_retries=0)
CHAT: list[openai.types.chat.ChatCompletionMessageParam] = [{"role": "user", "content": "hi"}]
MESSAGES: list[anthropic.types.MessageParam] = [{"role": "user", "content": "hi"}]


def chat_whole(model: str) -> str | None:
    return oai.chat.completions.create(model=model, messages=CHAT).choices[0].message.content


def chat_raw(model: str) -> str:
    stream = oai.chat.completions.create(model=model, messages=CHAT, stream=True)
    # Indexing fails on a usage chunk, which this client has not asked for.
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream)


def chat_helper(model: str) -> str | None:
    with oai.chat.completions.stream(model=model, messages=CHAT) as stream:
        return stream.get_final_completion().choices[0].message.content


def responses_whole(model: str) -> str:
    return oai.responses.create(model=model, input="hi").output_text


def responses_raw(model: str) -> str:
    stream = oai.responses.create(model=model, input="hi", stream=True)
    return "".join(event.delta for event in stream if event.type == "response.output_text.delta")


def responses_helper(model: str) -> str:
    with oai.responses.stream(model=model, input="hi") as stream:
        return stream.get_final_response().output_text


def messages_whole(model: str) -> str:
    message = ant.messages.create(model=model, max_tokens=100, messages=MESSAGES)
    return "".join(block.text for block in message.content if block.type == "text")


def messages_raw(model: str) -> str:
    stream = ant.messages.create(model=model, max_tokens=100, messages=MESSAGES, stream=True)
    deltas = (event.delta for event in stream if event.type == "content_block_delta")
    return "".join(delta.text for delta in deltas if delta.type == "text_delta")


def messages_helper(model: str) -> str:
    with ant.messages.stream(model=model, max_tokens=100, messages=MESSAGES) as stream:
        return stream.get_final_text()


Call = Callable[[str], str | None]
WHOLE: list[Call] = [chat_whole, responses_whole, messages_whole]
RAW: list[Call] = [chat_raw, responses_raw, messages_raw]
HELPERS: list[Call] = [chat_helper, responses_helper, messages_helper]

for call in WHOLE + RAW + HELPERS:
    text = call("m")
    assert text == EXPECTED, f"{call.__name__} got {text!r}"

for call in RAW + HELPERS:
    text = call("has-ids")
    assert text == EXPECTED, f"{call.__name__} got {text!r} beside ids and heartbeats"
    for model in BREAKING_MODELS:
        try:
            text = call(model)
        except (openai.APIError, anthropic.APIError) as error:
            assert "incomplete" in str(error) or "it broke" in str(error), error
        else:
            sys.exit(f"{call.__name__} took {text!r} for a whole answer from {model}")
