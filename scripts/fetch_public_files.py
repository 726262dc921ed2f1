#!/usr/bin/env python3
"""Fetches the public traces and histories that tests/public-files.tsv lists, from their sources.

The tests look for them in STEPSCOPE_TEST_DATA, or in the folder "shared" beside the checkout.
Each file stays under its source's licence, which the list names.
"""

import argparse
import csv
import gzip
import io
import json
import lzma
import os
import re
import sys
import tarfile
import urllib.parse
import urllib.request
import zlib
from datetime import datetime, timezone
from functools import lru_cache
from http.client import HTTPException
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# For a series that has no times of its own.
FIRST_TIME_S = 1_700_000_000
DAY_S = 86_400
TCPD_OFFSET = 20  # Its values lie around 0, and a benchmark's are positive.

FAILURES = (OSError, EOFError, HTTPException, LookupError, ValueError, tarfile.TarError, zlib.error)


@lru_cache(maxsize=1)
def download(url: str) -> bytes:
    with urllib.request.urlopen(url, timeout=120) as response:
        return bytes(response.read())


def source_of(row: dict[str, str], server: str) -> bytes:
    path, _, member = row["path"].partition("!")
    data = download(f"{server}/{row['repository']}/raw/{row['commit']}/{urllib.parse.quote(path)}")
    if not member:
        return gzip.decompress(data) if path.endswith(".gz") else data
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        file = archive.extractfile(member)
        if file is None:
            raise KeyError(member)
        return file.read()


def series_in(source: str, repository: str) -> list[tuple[int, float]]:
    if repository == "mozilla/treeherder":
        return sorted(((run[2], run[3]) for run in json.loads(source)["test_runs"]), key=first)
    if repository == "apache/otava":
        values = json.loads(re.findall(r"return (\[[\d,\s]+\])", source)[0])
    else:
        values = [value + TCPD_OFFSET for value in json.loads(source)["series"][0]["raw"]]
    return [(FIRST_TIME_S + day * DAY_S, value) for day, value in enumerate(values)]


def first(point: tuple[int, float]) -> int:
    return point[0]


def history_csv(series: list[tuple[int, float]]) -> bytes:
    lines = [
        f"c{row:04},{datetime.fromtimestamp(time_s, timezone.utc):%Y-%m-%dT%H:%M:%SZ},{value:g}\n"
        for row, (time_s, value) in enumerate(series)
    ]
    return "".join(["commit,time,value\n", *lines]).encode()


def fetch(row: dict[str, str], file: Path, server: str) -> None:
    data = source_of(row, server)
    if file.parent.name == "history":
        data = history_csv(series_in(data.decode(), row["repository"]))
    else:
        data = lzma.compress(data, preset=1) if file.suffix == ".xz" else gzip.compress(data, 1)
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.partial")
    partial.write_bytes(data)
    partial.rename(file)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    usual_folder = os.environ.get("STEPSCOPE_TEST_DATA", ROOT.parent / "shared")
    parser.add_argument("folder", nargs="?", type=Path, default=usual_folder)
    parser.add_argument("--server", default="https://github.com", help="or a mirror of it")
    arguments = parser.parse_args()
    failures = 0
    with (ROOT / "tests/public-files.tsv").open() as manifest:
        for row in csv.DictReader(manifest, delimiter="\t"):
            file = arguments.folder / row["file"]
            if file.exists():
                continue
            try:
                fetch(row, file, arguments.server)
                print(f"{file} ({row['repository']}, {row['licence']})")
            except FAILURES as error:
                print(f"{row['file']}: from {row['repository']}: {error}", file=sys.stderr)
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
