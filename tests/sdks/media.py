"""Calls a gateway's media routes with OpenAI's Python SDK. Usage: media.py BASE_URL EXPECTED_TEXT"""

import sys

import openai

BASE_URL, EXPECTED = sys.argv[1:]
SOUND = ("grüß; take=2.wav", b"RIFF\r\n--\x00\xff" * 1000, "audio/wav")
PICTURE = ("cat.png", b"\x89PNG\r\n", "image/png")

client = openai.OpenAI(base_url=f"{BASE_URL}/v1", api_key="dummy", max_retries=0)

assert client.images.generate(model="gpt-image-1", prompt="a cat").data
assert client.images.edit(model="gpt-image-1", prompt="a hat", image=[PICTURE, PICTURE]).data
assert client.audio.speech.create(model="tts-1", voice="alloy", input="x" * 1000).read() == b"ID3"
assert client.audio.transcriptions.create(model="whisper-1", file=SOUND).text == EXPECTED
assert client.moderations.create(input="a cat").results == []

# A careless parser would take this file for the field `model`.
try:
    client.audio.transcriptions.create(model="whisper-1", file=("a; name=model", *SOUND[1:]))
except openai.BadRequestError as error:
    assert "plain form" in error.message
else:
    raise AssertionError("an ambiguous form was passed on")
