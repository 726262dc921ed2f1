"""Times our kernels beside PyTorch eager, Inductor and a device copy, on random data.

usage: kernels.py build/lib/libstepscope_bench_kernels.so [--no-peers] [--only TEXT]
Needs a GPU and PyTorch. Prints a Markdown table.
"""

import argparse
import ctypes
import statistics
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch._functorch.config
from torch import Tensor
from torch.nn import functional

VOCABULARY = 30522
# Each tensor is larger than the L2 cache.
TOKENS = 32768
HIDDEN = 1024

Call = Callable[[], object]
# Turns a function into the form that is timed: itself, or compiled.
Prepare = Callable[[Callable[..., Any]], Callable[..., Any]]


@dataclass
class Case:
    name: str
    moved_bytes: int
    ours: Call
    peer: Callable[[Prepare], Call]
    # What our kernel changes in place. It gets fresh random values before each run.
    consumed: Tensor | None = None


class Kernels:
    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library)
        # A StepState: key, loss weight, learning rate and Adam's two corrections.
        state = struct.pack("Q4f", 1, 1.0, 1e-4, 1.0, 1.0)
        self.state = torch.tensor(list(state), dtype=torch.uint8)

    def call(self, name: str, *arguments: Tensor | int | None) -> Call:
        def as_c(value: Tensor | int | None) -> object:
            return ctypes.c_void_p(value.data_ptr()) if isinstance(value, Tensor) else value

        return lambda: getattr(self.library, name)(*map(as_c, arguments))


def forward_of(function: Callable[..., Any], *inputs: Tensor) -> Callable[[Prepare], Call]:
    return lambda prepare: partial(prepare(function), *inputs)


def backward_of(function: Callable[..., Any], *inputs: Tensor) -> Callable[[Prepare], Call]:
    def peer(prepare: Prepare) -> Call:
        output = prepare(function)(*inputs)
        gradient = torch.randn_like(output)
        return partial(torch.autograd.grad, output, inputs, gradient, retain_graph=True)

    return peer


def log_softmax_cases(kernels: Kernels) -> Iterator[Case]:
    logits = torch.randn(8192, VOCABULARY, dtype=torch.half)
    output, wide = torch.empty_like(logits), torch.empty_like(logits, dtype=torch.float)

    def half_and_float(x: Tensor) -> tuple[Tensor, Tensor]:
        result = torch.log_softmax(x, -1, dtype=torch.float)
        return result.half(), result

    yield Case(
        "Log-softmax, half out",
        2 * logits.nbytes,
        kernels.call("log_softmax", logits, output, None, *logits.shape),
        forward_of(lambda x: torch.log_softmax(x, -1), logits),
    )
    yield Case(
        "Log-softmax, half and float out",
        4 * logits.nbytes,
        kernels.call("log_softmax", logits, output, wide, *logits.shape),
        forward_of(half_and_float, logits),
    )


def attention_cases(kernels: Kernels) -> Iterator[Case]:
    scores = torch.randn(64, 12, 128, 128, dtype=torch.half)
    bias = torch.where(torch.rand(64, 1, 1, 128) < 0.1, -torch.inf, 0.0)
    outputs = [torch.empty_like(scores, dtype=t) for t in (torch.float, torch.half, torch.bool)]

    def softmax(x: Tensor, key_bias: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        probabilities = torch.softmax(x.float() / 8 + key_bias, -1)
        kept = torch.rand_like(probabilities) >= 0.1
        return probabilities, (probabilities * kept / 0.9).half(), kept

    sizes = (64 * 12 * 128, 128, 12 * 128)
    yield Case(
        "Scale, mask, softmax and dropout",
        sum(tensor.nbytes for tensor in (scores, *outputs)),
        kernels.call("attention_softmax", scores, bias, *outputs, kernels.state, *sizes),
        forward_of(softmax, scores, bias),
    )


def cross_entropy_cases(kernels: Kernels) -> Iterator[Case]:
    logits = torch.randn(8192, VOCABULARY, dtype=torch.bfloat16, requires_grad=True)
    labels = torch.randint(VOCABULARY, (8192,))

    def peer(prepare: Prepare) -> Call:
        loss = prepare(lambda x, y: functional.cross_entropy(x.float(), y))
        return lambda: torch.autograd.grad(loss(logits, labels), logits)

    arguments = (logits.detach().clone(), labels.int(), kernels.state, torch.empty(8192))
    ours = kernels.call("cross_entropy", *arguments, *logits.shape)
    yield Case("Cross-entropy and its gradient", 2 * logits.nbytes, ours, peer, arguments[0])


def layer_norm_cases(kernels: Kernels) -> Iterator[Case]:
    x, residual, values, output, gradient = (
        torch.randn(TOKENS, HIDDEN, dtype=torch.bfloat16, requires_grad=True) for _ in range(5)
    )
    gain, shift, bias = (torch.randn(HIDDEN, requires_grad=True) for _ in range(3))
    vectors, row_values = torch.stack([gain, shift, bias]), torch.rand(2, TOKENS)

    def norm(x: Tensor, residual: Tensor, gain: Tensor, shift: Tensor, bias: Tensor) -> Tensor:
        total = residual + functional.dropout(x + bias.to(x.dtype), 0.1)
        return functional.layer_norm(total, (HIDDEN,), gain.to(x.dtype), shift.to(x.dtype))

    inputs = (x, residual, gain, shift, bias)
    shared = (values, residual, vectors)
    yield Case(
        "Bias, dropout, residual and layer norm",
        4 * x.nbytes,
        kernels.call("layer_norm", *shared, output, row_values, kernels.state, *x.shape),
        forward_of(norm, *inputs),
        values,
    )
    gradients = (gradient, output, torch.zeros_like(vectors))
    yield Case(
        "Layer norm, backward",
        4 * x.nbytes,
        kernels.call(
            "layer_norm_backward", *shared, row_values, kernels.state, *gradients, *x.shape
        ),
        backward_of(norm, *inputs),
        gradient,
    )


def gelu_cases(kernels: Kernels) -> Iterator[Case]:
    x = torch.randn(TOKENS // 2, 4 * HIDDEN, dtype=torch.bfloat16, requires_grad=True)
    bias = torch.randn(4 * HIDDEN, requires_grad=True)

    def gelu(x: Tensor, bias: Tensor) -> Tensor:
        return functional.gelu(x + bias.to(x.dtype))

    ours = kernels.call("bias_gelu", x, bias, torch.empty_like(x), *x.shape)
    yield Case("Bias and GELU", 2 * x.nbytes, ours, forward_of(gelu, x, bias))
    gradients = (torch.randn_like(x), torch.zeros_like(bias))
    ours = kernels.call("bias_gelu_backward", x, bias, *gradients, *x.shape)
    peer = backward_of(gelu, x, bias)
    yield Case("Bias and GELU, backward", 3 * x.nbytes, ours, peer, gradients[0])


def adamw_cases(kernels: Kernels) -> Iterator[Case]:
    count = 1 << 26
    wide = [torch.randn(count), torch.randn(count), torch.randn(count), torch.rand(count)]
    tensors = (*wide, torch.empty(count, dtype=torch.bfloat16))

    def update(w: Tensor, g: Tensor, mean: Tensor, square: Tensor, working: Tensor) -> None:
        mean.lerp_(g, 0.1)
        square.mul_(0.999).addcmul_(g, g, value=0.001)
        w.mul_(1 - 1e-6).addcdiv_(mean, square.sqrt().add_(1e-6), value=-1e-4)
        working.copy_(w)

    ours = kernels.call("adamw", *tensors, kernels.state, count)
    yield Case("AdamW and the bf16 copy", 30 * count, ours, forward_of(update, *tensors))


def median_us(call: Call, consumed: Tensor | None = None) -> float:
    # Zeroing this empties the L2 cache, and lets the host queue the call before the GPU needs it.
    flush = torch.empty(2 << 30, dtype=torch.uint8)
    runs = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(25)]
    for start, end in runs:
        if consumed is not None:
            consumed.detach().normal_()
        flush.zero_()
        start.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return 1e3 * statistics.median(float(start.elapsed_time(end)) for start, end in runs[4:])


def copy_bytes_per_us() -> float:
    source = torch.randn(1 << 28)
    target = torch.empty_like(source)
    return float(2 * source.nbytes / median_us(lambda: target.copy_(source)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only", default="", help="the cases whose name holds this text")
    options = parser.parse_args()

    torch.set_default_device("cuda")
    # The backward passes are run many times on one forward pass.
    torch._functorch.config.donated_buffer = False
    kernels = Kernels(options.library)
    bandwidth = copy_bytes_per_us()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"A copy moves {bandwidth / 1e3:,.0f} GB/s.\n")
    print("| Kernel | Ours, µs | Of copy bandwidth | Eager, µs | Inductor, µs |")
    print("|---|--:|--:|--:|--:|")
    forms: list[Prepare] = [] if options.no_peers else [lambda function: function, torch.compile]
    for cases in (
        log_softmax_cases,
        attention_cases,
        cross_entropy_cases,
        layer_norm_cases,
        gelu_cases,
        adamw_cases,
    ):
        for case in (case for case in cases(kernels) if options.only in case.name):
            ours = median_us(case.ours, case.consumed)
            share = case.moved_bytes / ours / bandwidth
            peers = "".join(f" {median_us(case.peer(form)):,.0f} |" for form in forms)
            print(f"| {case.name} | {ours:,.0f} | {share:.0%} |{peers}", flush=True)


if __name__ == "__main__":
    main()
