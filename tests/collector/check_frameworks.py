"""Records real frameworks on a GPU, and checks each recording. The recordings and logs stay in the
output folder. A framework that is not installed is skipped."""

import argparse
import importlib.util
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from framework_jobs import STEPS

HERE = Path(__file__).parent
JOBS = [sys.executable, str(HERE / "framework_jobs.py")]
MEASURED = """FROM ranges r JOIN kernels k ON k.pid = r.pid
  AND k.call_start_ns BETWEEN r.start_ns AND r.end_ns WHERE r.name = 'measured'"""


class Skipped(Exception):
    pass


def need(module: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise Skipped(f"no {module}")


def expect(what: str, actual: object, wanted: object) -> str:
    if actual != wanted:
        raise AssertionError(f"{what}: {actual}, not {wanted}")
    return f"{what}: {actual}"


class Job:
    def __init__(self, options: argparse.Namespace, name: str, command: list[str], record: bool):
        self.recording = options.output / f"{name}.db"
        self.log = options.output / f"{name}.log"
        recorder = [str(options.build / "bin/stepscope"), "record", "-f", "-o", str(self.recording)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*recorder, "--", *command] if record else command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
            )

    def finish(self, status: int = 0) -> "Job":
        self.process.communicate(b"\n", timeout=300)
        expect(f"status (see {self.log})", self.process.returncode, status)
        return self

    def printed(self, name: str) -> list[int]:
        return [int(value) for value in re.findall(rf"^{name} (\d+)", self.log.read_text(), re.M)]

    def query(self, sql: str, rank: int = 0) -> list[int]:
        file = str(self.recording).replace("%r", str(rank))
        with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database:
            return [row[0] for row in database.execute(sql)]

    def expect_measured(self, kernels: int, rank: int = 0) -> str:
        notes = "SELECT id FROM quality WHERE id NOT IN ('other-profiler', 'job-stopped')"
        expect("losses", self.query(notes, rank), [])
        stray = "SELECT count(*) FROM kernels WHERE call_name IS NULL OR start_ns IS NULL"
        expect("kernels without a launch or a time", self.query(stray, rank)[0], 0)
        return expect("kernels", self.query(f"SELECT count(*) {MEASURED}", rank)[0], kernels)


class Checks:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.bert_jobs: list[Job] = []

    def start(self, name: str, module: str = "torch", record: bool = True) -> Job:
        need(module)
        return Job(self.options, name, [*JOBS, name], record)

    def compiled(self) -> str:
        job = self.start("compiled", "triton").finish()
        triton = job.query(f"SELECT count(*) {MEASURED} AND k.name LIKE 'triton%'")[0]
        return f"{job.expect_measured(STEPS)}, {expect('of them Triton', triton, STEPS)}"

    def graphs(self) -> str:
        return self.start("graphs").finish().expect_measured(20 * STEPS)

    def data_loader(self) -> str:
        return self.start("data_loader").finish().expect_measured(STEPS)

    def spawned(self) -> str:
        return self.start("spawned").finish().expect_measured(2 * STEPS)

    def interrupted(self) -> str:
        return self.start("interrupted").finish(status=130).expect_measured(STEPS)

    def cupy(self) -> str:
        return self.start("cupy", "cupy").finish().expect_measured(STEPS)

    def torchrun(self) -> str:
        need("torch")
        launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
        job = Job(self.options, "rank%r", [*launcher, JOBS[1], "add_ones"], True).finish()
        return ", ".join(f"rank {rank} {job.expect_measured(STEPS, rank)}" for rank in (0, 1))

    def collectives(self) -> str:
        job = self.start("collectives").finish()
        job.expect_measured(STEPS)
        sizes = job.query("SELECT bytes FROM collectives WHERE group_size = 1 ORDER BY start_ns")
        return expect("bytes", sizes, [4 << 20, 2 << 10] * STEPS)

    def device_graph(self) -> str:
        program = self.options.build / "tests/bin/device_graph"
        job = Job(self.options, "device_graph", [str(program)], True).finish()
        ours = job.query("SELECT count(*) FROM gpu_work WHERE kind = 'graph'")
        return expect("graphs of the host and the GPU", ours, job.printed("graphs"))

    def beside_torch_profiler(self) -> str:
        job = self.start("beside_torch_profiler").finish()
        theirs = expect("its kernels", job.printed("profiler_kernels"), [STEPS, STEPS])
        expect("its launches", job.printed("profiler_launches"), [STEPS, STEPS])
        gaps = expect("gaps", job.query("SELECT count(*) FROM gaps")[0], 2)
        return f"{theirs}, our {job.expect_measured(3 * STEPS)}, {gaps}"

    def jax(self) -> str:
        job = self.start("jax", "jax").finish()
        theirs = expect("its profiler's kernels", job.printed("profiler_kernels"), [STEPS])
        job.expect_measured(0)
        ours = job.query("SELECT count(*) FROM kernels WHERE name LIKE '%fusion'")[0]
        return f"{theirs}, {expect('ours', ours, 2 * STEPS)}"

    def iree(self) -> str:
        module = self.options.iree_module or self.options.output / "job.vmfb"
        if not shutil.which("iree-run-module"):
            raise Skipped("no iree-run-module")
        if not self.options.iree_module:
            source = str(HERE / "iree_job.mlir")
            target = ["--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80"]
            subprocess.run(["iree-compile", source, *target, "-o", module], check=True)
        command = ["iree-run-module", "--device=cuda", f"--module={module}", "--input=4096xf32=1"]
        job = Job(self.options, "iree", command, True).finish()
        job.expect_measured(0)
        ours = job.query("SELECT count(*) FROM kernels WHERE name LIKE 'double_dispatch%'")[0]
        return expect("dispatches", ours, 1)

    def start_bert(self) -> str:
        self.bert_jobs = [
            self.start("bert", "transformers"),
            self.start("bert_in_profiler", "transformers", record=False),
        ]
        return "warming up"

    def bert(self) -> str:
        """Each of the two jobs has the GPU to itself while it is measured."""
        need("transformers")
        ours, theirs = (job.finish() for job in self.bert_jobs)
        count = ours.expect_measured(theirs.printed("profiler_kernels")[0])
        our_ns = ours.query(f"SELECT sum(k.duration_ns) {MEASURED}")[0]
        difference = our_ns / theirs.printed("profiler_kernel_ns")[0] - 1
        expect(f"kernel time {difference:+.2%} is within 2%", abs(difference) < 0.02, True)
        return f"{count} in {STEPS} steps, as in torch.profiler; kernel time {difference:+.2%}"


def run_check(check: Callable[[], str]) -> bool:
    try:
        verdict, detail = "passed", check()
    except Skipped as reason:
        verdict, detail = "skipped", str(reason)
    except (AssertionError, IndexError, sqlite3.Error, subprocess.SubprocessError) as failure:
        verdict, detail = "FAILED", str(failure)
    print(f"{verdict:8}{check.__name__:24}{detail}\n", end="", flush=True)
    return verdict != "FAILED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--iree-module", type=Path, help="iree_job.mlir, compiled elsewhere")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    checks = Checks(options)
    at_once = [checks.start_bert, checks.compiled, checks.graphs, checks.data_loader]
    at_once += [checks.spawned, checks.interrupted, checks.torchrun, checks.beside_torch_profiler]
    at_once += [checks.cupy, checks.jax, checks.iree, checks.collectives, checks.device_graph]
    with ThreadPoolExecutor(len(at_once)) as pool:
        passed = list(pool.map(run_check, at_once))
    return 0 if run_check(checks.bert) and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
