"""scripts/fetch_public_files.py, against a mirror on disk that is laid out as GitHub is."""

import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ROWS = list(
    csv.DictReader((ROOT / "tests/public-files.tsv").read_text().splitlines(), delimiter="\t")
)
SERIES = {
    "mozilla/treeherder": json.dumps({"test_runs": [[1, [], 90, 2.5], [2, [], 30, 1.5]]}),
    "apache/otava": "def series():\n    return [7, 8]\n",
    "alan-turing-institute/TCPD": json.dumps({"series": [{"raw": [-1.25, 0]}]}),
}


def source_of(row, mirror):
    return mirror / row["repository"] / "raw" / row["commit"] / row["path"].partition("!")[0]


@pytest.fixture
def mirror(tmp_path):
    """Each trace holds the name that it should get."""
    members = defaultdict(dict)
    for row in ROWS:
        source = source_of(row, tmp_path / "mirror")
        source.parent.mkdir(parents=True, exist_ok=True)
        data = SERIES.get(row["repository"], row["file"]).encode()
        if "!" in row["path"]:
            members[source][row["path"].partition("!")[2]] = data
        else:
            source.write_bytes(gzip.compress(data) if source.suffix == ".gz" else data)
    for source, files in members.items():
        with tarfile.open(source, "w:gz") as archive:
            for name, data in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    return tmp_path / "mirror"


def fetch(mirror):
    script = ROOT / "scripts/fetch_public_files.py"
    command = [sys.executable, script, mirror.parent / "data", "--server", mirror.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_every_file_arrives_packed_as_its_name_says(mirror):
    assert fetch(mirror).returncode == 0
    data = mirror.parent / "data"
    for row in ROWS:
        if row["repository"] not in SERIES:
            unpack = {".xz": lzma.decompress, ".gz": gzip.decompress}[Path(row["file"]).suffix]
            assert unpack((data / row["file"]).read_bytes()).decode() == row["file"]
    assert (data / "history/perfherder_runs1.csv").read_text() == (
        "commit,time,value\nc0000,1970-01-01T00:00:30Z,1.5\nc0001,1970-01-01T00:01:30Z,2.5\n"
    )
    assert (data / "history/tigerbeetle.csv").read_text().endswith("2023-11-15T22:13:20Z,8\n")
    assert ",18.75\n" in (data / "history/quality_control_2.csv").read_text()


@pytest.mark.parametrize("damage", ["missing", "cut short"])
def test_a_bad_source_is_named_and_fetched_by_the_next_run(mirror, damage):
    source = source_of(ROWS[0], mirror)
    whole = source.read_bytes()
    source.unlink() if damage == "missing" else source.write_bytes(whole[:20])
    first = fetch(mirror)
    assert first.returncode == 1
    assert first.stderr.startswith(ROWS[0]["file"])
    assert len(first.stdout.splitlines()) == len(ROWS) - 1
    source.write_bytes(whole)
    second = fetch(mirror)
    assert (second.returncode, len(second.stdout.splitlines())) == (0, 1)
