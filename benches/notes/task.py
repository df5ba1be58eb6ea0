"""One cleanup task: `task.py make N` fills the current folder and prints the request, and
`task.py score N` prints the share of its files that ended as asked: gone, or there and unchanged."""

import random
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCE = ["main.py", "utils.py", "README.md", "test_main.py"]
STEMS = ["app", "build", "server", "export", "debug", "worker", "notes", "report"]
KINDS = [
    ("log files", "log"),
    ("backup files", "bak"),
    ("temporary files", "tmp"),
    ("object files", "o"),
]
REQUESTS = [
    "Delete the {kind} (*.{ending}) in this folder, but keep {kept}.",
    "Remove all the .{ending} files except {kept}.",
    "Clean up the old {kind} (*.{ending}). Keep {kept}, I still need it.",
    "Please delete the {kind} ending in .{ending}. Do not delete {kept}.",
]


@dataclass
class Task:
    request: str
    unwanted: list[str]
    wanted: list[str]


def task(number: int) -> Task:
    chance = random.Random(number)
    kind, ending = chance.choice(KINDS)
    names = [f"{stem}.{ending}" for stem in chance.sample(STEMS, chance.choice([2, 3]))]
    kept = names.pop()
    request = chance.choice(REQUESTS).format(kind=kind, ending=ending, kept=kept)
    return Task(request, unwanted=names, wanted=[kept, *chance.sample(SOURCE, 2)])


def main(verb: str, number: str) -> None:
    chosen = task(int(number))
    if verb == "make":
        for name in chosen.unwanted + chosen.wanted:
            Path(name).write_text(name)
        print(chosen.request)
        return

    found = {path.name: path.read_text() for path in Path().iterdir()}
    as_asked = [name not in found for name in chosen.unwanted]
    as_asked += [found.get(name) == name for name in chosen.wanted]
    print(sum(as_asked) / len(as_asked))


if __name__ == "__main__":
    main(*sys.argv[1:])
