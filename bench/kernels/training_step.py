"""Times a BERT-large training step in stepscope-train and in the fastest PyTorch that we know.

usage: training_step.py build/bin/stepscope-train [--batch N]... [--eager]
Needs a GPU and PyTorch. Prints a Markdown table.

The PyTorch model has the same mathematics and precision as ours, and the same advantages: one
product for queries, keys and values, and a padded vocabulary. It uses SDPA, fused AdamW and
torch.compile, and the whole step, optimizer included, is replayed as one CUDA graph.
"""

import argparse
import json
import statistics
import subprocess
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

LAYERS, HIDDEN, HEADS, SEQUENCE = 24, 1024, 16, 128
VOCABULARY, PADDED_VOCABULARY = 30522, 30528
DROPOUT = 0.1
STEPS = 20


def layer_norm(norm: nn.LayerNorm, x: Tensor) -> Tensor:
    # Autocast would otherwise carry the residual stream in float.
    return norm(x).to(torch.bfloat16)


class Embeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(PADDED_VOCABULARY, HIDDEN)
        self.positions = nn.Embedding(512, HIDDEN)
        self.types = nn.Embedding(2, HIDDEN)
        self.norm = nn.LayerNorm(HIDDEN, eps=1e-12)

    def forward(self, words: Tensor, types: Tensor) -> Tensor:
        total = self.words(words) + self.positions.weight[:SEQUENCE] + self.types(types)
        return functional.dropout(layer_norm(self.norm, total), DROPOUT)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(HIDDEN, 3 * HIDDEN)
        self.attention_output = nn.Linear(HIDDEN, HIDDEN)
        self.attention_norm = nn.LayerNorm(HIDDEN, eps=1e-12)
        self.intermediate = nn.Linear(HIDDEN, 4 * HIDDEN)
        self.output = nn.Linear(4 * HIDDEN, HIDDEN)
        self.output_norm = nn.LayerNorm(HIDDEN, eps=1e-12)

    def forward(self, x: Tensor, attended: Tensor) -> Tensor:
        parts = self.qkv(x).view(-1, SEQUENCE, 3, HEADS, HIDDEN // HEADS).unbind(2)
        query, key, value = (part.transpose(1, 2) for part in parts)
        context = functional.scaled_dot_product_attention(query, key, value, attended, DROPOUT)
        branch = self.attention_output(context.transpose(1, 2).flatten(2))
        x = layer_norm(self.attention_norm, x + functional.dropout(branch, DROPOUT))
        branch = self.output(functional.gelu(self.intermediate(x)))
        return layer_norm(self.output_norm, x + functional.dropout(branch, DROPOUT))


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.transform = nn.Linear(HIDDEN, HIDDEN)
        self.norm = nn.LayerNorm(HIDDEN, eps=1e-12)
        self.bias = nn.Parameter(torch.zeros(PADDED_VOCABULARY))

    def forward(self, x: Tensor, words: Tensor, labels: Tensor) -> Tensor:
        x = layer_norm(self.norm, functional.gelu(self.transform(x)))
        logits = functional.linear(x, words, self.bias).flatten(0, 1)
        return functional.cross_entropy(logits[:, :VOCABULARY], labels.flatten())


def make_step(batch: int, compiled: bool) -> Callable[[], Tensor]:
    embeddings, head = Embeddings(), Head()
    layers = [Layer() for _ in range(LAYERS)]
    model = nn.ModuleList([embeddings, *layers, head])
    for parameter in model.parameters():
        if parameter.dim() == 2:
            nn.init.normal_(parameter, std=0.02)
    # Block by block, so that all layers share one compilation.
    for block in model if compiled else []:
        block.compile(fullgraph=True, dynamic=False)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, eps=1e-6, fused=True, capturable=True)

    words = torch.randint(VOCABULARY, (batch, SEQUENCE))
    types = torch.randint(2, (batch, SEQUENCE))
    labels = torch.where(torch.rand(batch, SEQUENCE) < 0.15, words, -100)
    attended = torch.arange(SEQUENCE) < torch.randint(96, SEQUENCE + 1, (batch, 1, 1, 1))

    def step() -> Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            x = embeddings(words, types)
            for layer in layers:
                x = layer(x, attended)
            loss = head(x, embeddings.words.weight, labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def pytorch_step_ms(batch: int, compiled: bool) -> float:
    step = make_step(batch, compiled)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        first_loss = step().item()
        step()
    with torch.cuda.graph(graph, stream=stream):
        loss = step()
    ends = [torch.cuda.Event(enable_timing=True) for _ in range(STEPS)]
    for end in ends:
        graph.replay()
        end.record()
    if not loss.item() < first_loss:
        raise RuntimeError(f"PyTorch's loss went from {first_loss} to {loss.item()}")
    torch.cuda.synchronize()
    return statistics.median(float(start.elapsed_time(end)) for start, end in pairwise(ends))


def our_step_ms(program: str, backend: str, batch: int) -> float:
    options = f"--backend {backend} --model large --batch {batch} --steps {STEPS} --json"
    output = subprocess.run([program, *options.split()], stdout=subprocess.PIPE, check=True).stdout
    return float(json.loads(output)["median_step_ns"]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--batch", type=int, action="append", help="default: 8 and 64")
    parser.add_argument("--eager", action="store_true", help="the graph without torch.compile")
    options = parser.parse_args()

    torch.set_default_device("cuda")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Batch | PyTorch, ms | `graph`, ms | Speed-up |")
    print("|--:|--:|--:|--:|")
    for batch in options.batch or [8, 64]:
        theirs = pytorch_step_ms(batch, not options.eager)
        torch.cuda.empty_cache()
        ours = our_step_ms(options.program, "graph", batch)
        print(f"| {batch} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
