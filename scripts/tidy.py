"""Runs clang-tidy on the units of a build that hold sources from the given folders.

usage: tidy.py CLANG_TIDY BUILD_FOLDER FOLDER...
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# clang cannot parse every CUDA release's device headers, so .cu files are checked as C++.
CUDA_AS_CPP = ["-x", "c++", "-std=c++20", "-include", str(ROOT / "cmake" / "cuda_as_cpp.h")]


def sources_of(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.+)"', unit.read_text())]


def flags_of(unit: Path, command: str, build: Path) -> list[str]:
    words = shlex.split(command)[1:]
    if "--options-file" in words:
        words += shlex.split((build / words[words.index("--options-file") + 1]).read_text())
    flags = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == "-isystem":
            flags += [word, following]
        elif word.startswith("-isystem="):
            flags += word.split("=", 1)
        elif word.startswith(("-I", "-D", "-std=", "-fPIC", "-m")):
            flags.append(word)
    return flags + CUDA_AS_CPP if unit.suffix == ".cu" else flags


def main(clang_tidy: str, build: Path, folders: list[Path]) -> int:
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        sources = [source for source in sources_of(unit) if not source.is_relative_to(build)]
        if any(source.is_relative_to(folder) for source in sources for folder in folders):
            flags = flags_of(unit, entry["command"], build)
            command = [clang_tidy, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit)]
            commands[frozenset(sources)] = [*command, "--", *flags]

    def passes(command: list[str]) -> bool:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
        return result.returncode == 0

    largest_first = [commands[sources] for sources in sorted(commands, key=len, reverse=True)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, largest_first))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(
        main(
            sys.argv[1],
            Path(sys.argv[2]).resolve(),
            [Path(name).resolve() for name in sys.argv[3:]],
        )
    )
