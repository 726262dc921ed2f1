"""Checks `stepscope watch` on a GPU, with real frameworks. Each job's files are kept in FOLDER."""

import argparse
import csv
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

JOBS = Path(__file__).resolve().with_name("watched_jobs.py")


def line_with(comment: str) -> str:
    number = 1 + JOBS.read_text().partition(comment)[0].count("\n")
    return f"{JOBS.name}:{number}"


class Job:
    def __init__(self, build: Path, folder: Path, words: list[str], limit_s: float) -> None:
        folder.mkdir(parents=True)
        self.stepscope, self.folder = build / "bin/stepscope", folder
        self.deadline = time.monotonic() + limit_s
        environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        flags = ["--hang-after", "2"] if words[0] in ("hang", "ranks") else []
        prefix = [str(self.stepscope), "watch", "-o", "job", *flags, "--"]
        if words[0] == "preloaded":
            collector = str(build / "lib/libstepscope_collector.so")
            environment |= {"STEPSCOPE_WATCH": "job", "LD_PRELOAD": collector}
            prefix, words = [], words[1:]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, sys.executable, JOBS, *words],
                cwd=folder,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def run(self, *words: str) -> str:
        command = [str(self.stepscope), *words]
        return subprocess.check_output(command, cwd=self.folder, text=True, timeout=60)

    def report(self, run: str = "job") -> Any:
        return json.loads(self.run("report", run, "--json"))

    def status_once(self, holds: Callable[[Any], object], process: str = "") -> Any:
        while self.process.poll() is None and time.monotonic() < self.deadline:
            for file in self.folder.glob(f"job/{process}*/status.json"):
                if holds(status := json.loads(file.read_text())):
                    return status
            time.sleep(0.05)
        raise AssertionError(f"gave up waiting, with status {self.process.poll()}")

    def captured(self, reason: str) -> Any:
        return self.status_once(lambda status: reason in [c["reason"] for c in status["captures"]])

    def hung(self, process: str = "") -> None:
        self.status_once(lambda s: [h for h in s["hangs"][-1:] if h["outcome"] == "open"], process)

    def run_on(self, steps: int) -> None:
        start = self.status_once(bool)["steps"]
        self.status_once(lambda status: status["steps"] > start + steps)

    def steps(self) -> list[dict[str, str]]:
        return list(csv.DictReader(self.run("report", "job", "--csv", "steps").splitlines()))

    def stop(self) -> None:
        (self.folder / "stop").touch()
        assert self.process.wait(timeout=30) == 0

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def sees_every_launch(job: Job) -> str:
    """The hooks must count as many launches as CUPTI does, also after it has come and gone."""
    job.captured("healthy")
    job.run("watch", "--capture", "job")
    file = job.run("watch", "--capture", "job").strip()
    job.stop()
    seen = statistics.mode(int(step["launches"]) for step in job.steps())
    capture = job.report(file)
    query = (
        "SELECT count(DISTINCT correlation_id) FROM kernels GROUP BY step_at(pid, call_start_ns)"
    )
    traced = statistics.mode(job.run("sql", file, "--csv", query).split()[1:])
    has_graphs = job.run("sql", file, "SELECT 1 FROM kernels WHERE graph_id > 0", "--csv").split()[
        1:
    ]
    notes = [note["id"] for note in job.report()["quality"] + capture["quality"]]
    summary = f"{seen} launches a step, and {traced} in the third capture; notes {notes}"
    assert seen == int(traced), summary
    assert "stays-attached" not in notes or has_graphs, summary
    return summary


def yields_to_profiler(job: Job) -> str:
    job.captured("healthy")
    (job.folder / "trouble").touch()
    job.status_once(lambda _: (job.folder / "profiled").exists())
    time.sleep(1)
    capture = job.report(job.run("watch", "--capture", "job").strip())
    job.stop()
    events, kernels = int((job.folder / "profiled").read_text()), capture["totals"]["kernels"]
    summary = f"torch.profiler got {events} events, and a later capture {kernels} kernels"
    assert min(events, kernels) > 0, summary
    return f"{summary}; notes {[note['id'] for note in job.report()['quality']]}"


def names_slowdown(job: Job, culprit: str) -> str:
    job.captured("healthy")
    job.run_on(20)
    (job.folder / "trouble").touch()
    planted_ns = time.time_ns()
    caught = job.captured("slow")["captures"][-1]["step"]
    job.stop()
    planted = sum(int(step["end_unix_ns"]) < planted_ns for step in job.steps())
    report = job.report()
    cause = report["explained"][0]["cause"]
    summary = f"caught after {caught - planted} steps; {report['changes']}: {cause}"
    assert 0 < caught - planted <= 100, summary
    assert culprit in cause, summary
    assert job.report(report["explained"][0]["file"])["overview"]["steps"] >= 20, summary
    return summary


def times_steps_evenly(job: Job) -> str:
    job.captured("healthy")
    job.run_on(150)
    job.stop()
    report = job.report()
    process = report["processes"][0]
    cycles_ns = [one["cycle_ns"] for one in report["step_times"] if one["is_steady"]]
    low, high = (extreme(cycles_ns) / process["median_ns"] for extreme in (min, max))
    summary = (
        f"{len(cycles_ns)} steps take {low:.3f} to {high:.3f} of {process['median_ns']} ns; "
        f"{process['stalls']} stalls, changes {report['changes']}"
    )
    assert len(cycles_ns) > 150, summary
    assert 0.9 < low <= high < 1.1, summary
    assert not process["stalls"], summary
    assert not report["changes"], summary
    return summary


def names_stall(job: Job) -> str:
    job.captured("healthy")
    (job.folder / "trouble").touch()
    job.captured("stalls")
    job.stop()
    report = job.report()
    cause = report["explained"][0]["cause"]
    lost_ns = [stall["lost_ns"] for stall in report["processes"][0]["longest_stalls"]]
    summary = f"{len(lost_ns)} stalls lose {statistics.median(lost_ns)} ns each: {cause}"
    assert abs(statistics.median(lost_ns) - 300e6) < 10e6, summary
    assert line_with("The stalling line") in cause, summary
    return summary


def blames_gpu(job: Job, culprit: str) -> str:
    job.captured("healthy")
    job.run_on(200)
    (job.folder / "trouble").touch()
    job.captured("slow")
    job.run_on(100)
    job.stop()
    changes = job.report()["changes"]
    assert any(culprit in (change["cause"] or "") for change in changes), changes
    return str(changes)


def names_late_rank(job: Job, sign: str) -> str:
    for rank in range(3):
        job.status_once(lambda status: status["captures"], f"rank{rank}")
    (job.folder / "trouble").touch()
    for rank in range(3):
        job.hung(f"rank{rank}")
    job.kill()
    report = job.report()
    streams = report["processes"][0]["hangs"][-1]["streams"]
    suspects = [name for stream in streams for name in stream["suspects"]]
    summary = f"ranks {report['late_ranks']}: {report['late_reason']}; rank 0 is in {suspects}"
    assert report["late_ranks"] == [1], summary
    assert sign in report["late_reason"], summary
    assert any("nccl" in name for name in suspects), summary
    return summary


def records_hang(job: Job) -> str:
    job.captured("healthy")
    (job.folder / "trouble").touch()
    job.hung()
    job.kill()
    hang = job.report()["processes"][0]["hangs"][-1]
    suspects = [name for stream in hang["streams"] for name in stream["suspects"]]
    stack = hang["threads"][0]["python_stack"]
    summary = f"{suspects} at {stack[0]}; streams queried: {hang['streams_were_queried']}"
    assert any("spin_kernel" in name for name in suspects), summary
    assert any(JOBS.name in frame for frame in stack), summary
    return summary


# Those of the second group need the GPU to themselves.
TOGETHER: dict[str, Callable[[Job], str]] = {
    "eager": sees_every_launch,
    "preloaded worker spawn": sees_every_launch,
    "worker fork": sees_every_launch,
    "worker spawn": sees_every_launch,
    "compiled": sees_every_launch,
    "graph": sees_every_launch,
    "jax": sees_every_launch,
    "profiled": yields_to_profiler,
    "hang": records_hang,
}
ALONE: dict[str, Callable[[Job], str]] = {
    "slower_kernel": lambda job: names_slowdown(job, "spin_kernel"),
    "slower_host": lambda job: names_slowdown(job, line_with("The slow line")),
    "rare_syncs marked": times_steps_evenly,
    "rare_syncs inferred": times_steps_evenly,
    "stalling": names_stall,
    "products power": lambda job: blames_gpu(job, "held down by the power cap"),
    "shared": lambda job: blames_gpu(job, "another process arrived"),
    "ranks host": lambda job: names_late_rank(job, "on the host"),
    "ranks gpu": lambda job: names_late_rank(job, "work of its own"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("checks", nargs="*", default=[*TOGETHER, *ALONE])
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--limit", type=float, default=120, help="seconds for each job")
    arguments = parser.parse_args()

    def passes(name: str) -> bool:
        folder = arguments.folder / name.replace(" ", "-")
        job = Job(arguments.build.resolve(), folder, name.split(), arguments.limit)
        try:
            print(f"ok    {name}: {(TOGETHER | ALONE)[name](job)}", flush=True)
        except (AssertionError, LookupError, TypeError, subprocess.SubprocessError) as failure:
            print(f"FAIL  {name}: {failure!r}", flush=True)
            return False
        finally:
            job.kill()
        return True

    with ThreadPoolExecutor(len(TOGETHER)) as pool:
        results = list(pool.map(passes, [name for name in arguments.checks if name in TOGETHER]))
    results += [passes(name) for name in arguments.checks if name not in TOGETHER]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
