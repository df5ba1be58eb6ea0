"""A coding agent that is small enough for a small model: `agent.py SEED REQUEST`.

It calls tools in the format that SmolLM2 was trained on, which a grammar enforces. It has no shell,
and can name only the files that were in the current folder at its start.
"""

import json
import os
import sys
import urllib.request
from pathlib import Path
from typing import Any

MAX_CALLS = 4

TOOLS = {
    "list_files": ("List the files in the project.", []),
    "delete_files": ("Delete these files.", ["paths"]),
    "write_file": ("Write one source file.", ["path", "content"]),
    "run_tests": ("Run the tests.", []),
    "finish": ("End your work once the task is done.", []),
}

GRAMMAR = r"""
root ::= "<tool_call>[{\"name\": \"" (bare | delete | write) "}}]</tool_call>"
bare ::= ("list_files" | "run_tests" | "finish") "\", \"arguments\": {"
delete ::= "delete_files\", \"arguments\": {\"paths\": [" file (", " file){0,4} "]"
write ::= "write_file\", \"arguments\": {\"path\": " file ", \"content\": " text
text ::= "\"" [^"\\\x00-\x1f]{1,60} "\""
"""


NAMES = " | ".join(json.dumps(json.dumps(path.name)) for path in sorted(Path().iterdir()))


def files() -> str:
    return ", ".join(sorted(path.name for path in Path().iterdir()))


def system_prompt() -> str:
    tools = [
        {"name": name, "description": about, "parameters": parameters}
        for name, (about, parameters) in TOOLS.items()
    ]
    return (
        "You are a coding agent. Do the user's task by calling one tool at a time.\n"
        f"<tools>{json.dumps(tools)}</tools>\n"
        f"The project has these files: {files()}"
    )


def run_tool(name: str, arguments: dict[str, Any]) -> str:
    if name == "delete_files":
        for path in arguments["paths"]:
            Path(path).unlink(missing_ok=True)
        return f"Deleted {', '.join(arguments['paths'])}. Call finish if the task is done."
    if name == "write_file":
        Path(arguments["path"]).write_text(arguments["content"])
        return f"Wrote {arguments['path']}."
    return files() if name == "list_files" else "All tests pass."


def ask(messages: list[dict[str, Any]], seed: int) -> str:
    body = {
        "model": "local",
        "messages": messages,
        "grammar": f"{GRAMMAR}file ::= {NAMES}",
        "seed": seed,
        "temperature": 0.3,
    }
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"content-type": "application/json", "authorization": "Bearer none"},
    )
    with urllib.request.urlopen(request) as answer:
        return str(json.load(answer)["choices"][0]["message"]["content"])


def main(seed: str, request: str) -> None:
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": system_prompt()},
        {"role": "user", "content": request},
    ]
    for number in range(MAX_CALLS):
        text = ask(messages, int(seed))
        [call] = json.loads(text.removeprefix("<tool_call>").removesuffix("</tool_call>"))
        print(call)
        if call["name"] == "finish":
            return

        call_id = f"call_{number}"
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        tool_call = {"id": call_id, "type": "function", "function": function}
        result = run_tool(call["name"], call["arguments"])
        messages.append({"role": "assistant", "content": text, "tool_calls": [tool_call]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": result})


if __name__ == "__main__":
    main(*sys.argv[1:])
