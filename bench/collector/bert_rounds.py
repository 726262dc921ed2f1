"""Trains BERT-large in PyTorch. For each line on stdin it runs one round of steps, and prints the
nanoseconds a step. A line is BATCH SEQUENCE STEPS and then "keep" or "release", which says what
becomes of the activations' memory. Under `stepscope watch`, a last word "deaf" or "listening"
switches the hooks off or on. If STEPS is "sliced", it runs one step, but stops after each layer
to print that slice's time, and waits for an empty line."""

import argparse
import contextlib
import ctypes
import os
import sys
import time
from pathlib import Path
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile
from transformers import BertConfig, BertForMaskedLM


class Training:
    def __init__(self, batch: int, sequence: int, layers: int = 24) -> None:
        config = BertConfig(
            hidden_size=1024,
            num_hidden_layers=layers,
            num_attention_heads=16,
            intermediate_size=4096,
            attn_implementation="eager",
        )
        with torch.device("cuda"):
            self.model = BertForMaskedLM(config).train()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5, fused=True)
        self.tokens = torch.randint(config.vocab_size, (batch, sequence))

    def step(self) -> None:
        with torch.cuda.nvtx.range("step"):
            tokens = self.tokens.cuda()
            with torch.autocast("cuda", dtype=torch.bfloat16):
                loss = self.model(input_ids=tokens, labels=tokens).loss
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
            loss.item()

    def step_in_slices(self) -> None:
        start_ns = 0

        def end_slice(_: object = None) -> None:
            nonlocal start_ns
            print("round_ns", time.perf_counter_ns() - start_ns, flush=True)
            sys.stdin.readline()
            start_ns = time.perf_counter_ns()

        def after_forward(_layer: object, _inputs: object, output: Any) -> None:
            (output[0] if isinstance(output, tuple) else output).register_hook(end_slice)
            end_slice()

        hooks = [one.register_forward_hook(after_forward) for one in self.model.bert.encoder.layer]
        start_ns = time.perf_counter_ns()
        self.step()
        last_ns = time.perf_counter_ns() - start_ns
        for hook in hooks:
            hook.remove()
        print("round_ns", last_ns, flush=True)


def keep_to_one_core() -> None:
    """Each core of a shared machine has its own slow spells, which all processes should meet."""
    core = {max(os.sched_getaffinity(0))}
    for task in Path("/proc/self/task").iterdir():
        if int(task.name) == os.getpid() or (task / "comm").read_text().startswith("pt_autograd"):
            os.sched_setaffinity(int(task.name), core)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-profiler", action="store_true", help="trace CUDA with it")
    parser.add_argument("--with-stack", action="store_true", help="and operators and Python too")
    parser.add_argument("--layers", type=int, default=24)
    parser.add_argument("--one-core", action="store_true", help="for the threads that launch")
    arguments = parser.parse_args()
    training = Training(batch=8, sequence=128, layers=arguments.layers)
    if arguments.one_core:
        training.step()
        keep_to_one_core()
    with contextlib.ExitStack() as stack:
        if arguments.with_stack:
            stack.enter_context(profile(with_stack=True))
        elif arguments.torch_profiler:
            stack.enter_context(profile(activities=[ProfilerActivity.CUDA]))
        warm_until_ns = 0
        for line in sys.stdin:
            if line.startswith("q"):
                stack.pop_all()  # Nobody will read the profile, and working it out is slow.
                break
            batch, sequence = map(int, line.split()[:2])
            if line.split()[-1] in ("deaf", "listening"):
                ctypes.CDLL(None).stepscope_set_listening(line.split()[-1] == "listening")
            is_sliced = line.split()[2] == "sliced"
            is_cold = time.perf_counter_ns() > warm_until_ns and not is_sliced
            if is_cold or training.tokens.shape != (batch, sequence):
                training.tokens = torch.randint(30522, (batch, sequence))
                training.step()  # The other processes have emptied our caches.
            if is_sliced:
                training.step_in_slices()
                continue
            steps = int(line.split()[2])
            start_ns = time.perf_counter_ns()
            for _ in range(steps):
                training.step()
            step_ns = (time.perf_counter_ns() - start_ns) / steps
            warm_until_ns = time.perf_counter_ns() + 2_000_000
            if line.split()[3] == "release":
                torch.cuda.empty_cache()
                warm_until_ns = 0
            print("round_ns", step_ns, flush=True)


if __name__ == "__main__":
    main()
