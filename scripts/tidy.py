"""Runs clang-tidy on the units of a build that hold sources from the given folders.

usage: tidy.py CLANG_TIDY BUILD_FOLDER FOLDER...
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy_units import ROOT, Unit, batches_of, units_of_build


def as_cpp(source: Path, scratch: Path) -> Path:
    """C++ has no kernel<<<grid, block>>>(), so a copy calls CONFIGURED(kernel, grid, block)()."""
    text, launches = re.subn(r"(\w+)<<<(.*?)>>>", r"CONFIGURED(\1, \2)", source.read_text())
    if source.suffix != ".cu" or launches == 0:
        return source
    copy = scratch / source.relative_to(ROOT)
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(re.sub(r'#include "(\w+\.h)"', rf'#include "{source.parent}/\1"', text))
    return copy


def findings_in(clang_tidy: str, units: list[Unit]) -> str:
    sources = dict.fromkeys(source for unit in units for source in unit.sources)
    includes = dict.fromkeys(f"-I{folder}" for unit in units for folder in unit.include_folders)
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder) / "joined.cpp"
        joined.write_text(
            "".join(f'#include "{as_cpp(source, Path(folder))}"\n' for source in sources)
        )
        options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
        command = [clang_tidy, *options, str(joined), "--", *includes, *units[0].flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    return f"{result.stdout}{result.stderr}clang-tidy ended with status {result.returncode}"


def count_clean(clang_tidy: str, batch: list[Unit]) -> int:
    findings = findings_in(clang_tidy, batch)
    if not findings:
        return len(batch)
    if len(batch) == 1:
        print(findings, flush=True)
        return 0
    # The joining itself may be at fault, so only what a unit shows on its own counts.
    clean = sum(count_clean(clang_tidy, [unit]) for unit in batch)
    if clean == len(batch):
        print(f"clang-tidy: a clash only when joined costs time: {findings.splitlines()[0]}")
    return clean


def main(clang_tidy: str, build: Path, folders: list[Path]) -> int:
    units = [
        unit
        for unit in units_of_build(build)
        if any(source.is_relative_to(folder) for source in unit.sources for folder in folders)
    ]
    batches = batches_of(units)
    batches.sort(key=lambda batch: sum(map(Unit.size_bytes, batch)), reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(lambda batch: count_clean(clang_tidy, batch), batches))
    cpu_s = os.times().children_user + os.times().children_system
    print(f"clang-tidy: {clean} of {len(units)} units are clean ({cpu_s:.0f} s of CPU)")
    return 0 if clean == len(units) else 1


if __name__ == "__main__":
    build_folder, *checked = (Path(name).resolve() for name in sys.argv[2:])
    sys.exit(main(sys.argv[1], build_folder, checked))
