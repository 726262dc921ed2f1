"""Reads a build's translation units, and joins them into fewer for clang-tidy.

Most of clang-tidy's time goes to the libraries' headers, which joined units parse only once.
"""

import json
import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# clang cannot parse every CUDA release's device headers, so .cu files are checked as C++.
CUDA_AS_CPP = ["-xc++", "-std=c++20", f"-include{ROOT / 'cmake' / 'cuda_as_cpp.h'}"]
LARGEST_BATCH_BYTES = 400_000  # Keeps the cores evenly busy.

# Formatted code starts a line with a word only where it declares something in a namespace.
DECLARATION = re.compile(
    r"^(?:(?:struct|class|enum class|enum|using) (\w+)"
    r"|(?!namespace|template|static_assert)\w[^(={;\n]*?[ *&](\w+) ?[(={;])",
    re.MULTILINE,
)
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
# Attributes, forward declarations and using-declarations, none of which can clash.
NOISE = re.compile(
    r"__launch_bounds__\(.*?\)\s*|\[\[.*?\]\]\s*|^(class|struct) \w+;|^using \w+::.*", re.MULTILINE
)
# Two definitions of a function may differ in these: an unused parameter is written /*name*/.
SPACING_AND_COMMENT_MARKS = re.compile(r"\s|/\*|\*/")

Declarations = set[tuple[str, Path]]  # Each name, with the file that declares it.


@dataclass(frozen=True)
class Unit:
    sources: tuple[Path, ...]
    include_folders: tuple[Path, ...]
    flags: tuple[str, ...]

    def size_bytes(self) -> int:
        return sum(source.stat().st_size for source in self.sources)


def unit_of(file: Path, command: str, build: Path) -> Unit:
    sources = [file]
    if file.parent.name == "Unity":
        sources = [Path(name) for name in re.findall(r'#include "(.+)"', file.read_text())]
    words = shlex.split(command)[1:]
    if "--options-file" in words:
        words += shlex.split((build / words[words.index("--options-file") + 1]).read_text())
    flags = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word.startswith("-isystem"):
            flags.append("-isystem" + (word.partition("=")[2] or following))
        elif word.startswith(("-D", "-std=", "-fPIC", "-m")) and not word.endswith("_EXPORTS"):
            flags.append(word)
    return Unit(
        tuple(source for source in sources if not source.is_relative_to(build)),
        tuple(Path(word[2:]) for word in words if word.startswith("-I")),
        tuple(flags + CUDA_AS_CPP if file.suffix == ".cu" else flags),
    )


def units_of_build(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    units = [unit_of(Path(entry["file"]), entry["command"], build) for entry in entries]
    return list({unit.sources: unit for unit in units if unit.sources}.values())


def files_of(unit: Unit) -> set[Path]:
    files = set(unit.sources)
    unread = list(files)
    while unread:
        file = unread.pop()
        for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            candidates = (folder / name for folder in (file.parent, *unit.include_folders))
            header = next(filter(Path.exists, candidates), None)
            if header and header not in files:
                files.add(header)
                unread.append(header)
    return files


@cache
def declarations_in(file: Path) -> Declarations:
    code = NOISE.sub("", file.read_text())
    private = "\n".join(ANONYMOUS_NAMESPACE.findall(code))
    declared = {(kind or other, file) for kind, other in DECLARATION.findall(private)}
    for found in DECLARATION.finditer(ANONYMOUS_NAMESPACE.sub("", code)):
        if not found[0].endswith("(") or found[2] == "main":
            declared.add((found[1] or found[2], file))
        else:
            # Public functions may overload each other, but each has one definition.
            signature = re.split("[{;]", code[code.index(found[0]) :], maxsplit=1)[0]
            declared.add((found[2], ROOT))
            if file.suffix not in (".h", ".cuh"):
                declared.add((SPACING_AND_COMMENT_MARKS.sub("", signature), file))
    return declared


def clash(left: Declarations, right: Declarations) -> bool:
    return bool({name for name, _ in left - right} & {name for name, _ in right - left})


def batches_of(units: list[Unit]) -> list[list[Unit]]:
    """Groups units that have the same flags and, as far as their text shows, no name in common."""
    batches: list[tuple[list[Unit], Declarations]] = []
    for unit in sorted(units, key=Unit.size_bytes, reverse=True):
        declared = {entry for file in files_of(unit) for entry in declarations_in(file)}
        for members, taken in batches:
            fits = sum(map(Unit.size_bytes, [*members, unit])) <= LARGEST_BATCH_BYTES
            if fits and members[0].flags == unit.flags and not clash(declared, taken):
                members.append(unit)
                taken.update(declared)
                break
        else:
            batches.append(([unit], declared))
    return [members for members, _ in batches]
