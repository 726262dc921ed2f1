"""Drives the fake driver as a framework would. A kernel's name says which line launches it.

It runs on every Python that the collector reads, from a copy beside a package named torch.
"""

import ctypes
import gc
import sys
import threading
import time
from pathlib import Path

from torch.nn.modules.module import Module

cuda = ctypes.CDLL("libcuda.so.1")
cublas = ctypes.CDLL("libcublas.so.13")
libtorch = ctypes.CDLL(str(Path("torch/lib/libtorch_cpu.so").resolve()))
extensions = [ctypes.CDLL(str(file.resolve())) for file in Path("torch").glob("_C.*")]
names = {}


def launch(name, line=None):
    name = f"{name}_{line or sys._getframe(1).f_lineno}"
    handle = names.setdefault(name, ctypes.create_string_buffer(name.encode()))
    cuda.cuLaunchKernel(handle, 1, 1, 1, 1, 1, 1, 0, None, None, None)


class Linear(Module):
    def forward(self):
        launch("linear")


class Block(Module):
    def forward(self):
        for name in ("query", "key"):
            self._modules[name]()


class Model(Module):
    def forward(self):
        for block in self._modules["layers"]._modules.values():
            block()


def generator():
    yield launch("generator")


class Größe:
    def __init__(self):
        launch("constructor")


def in_many_places():
    layers = Module(**{str(index): Block(query=Linear(), key=Linear()) for index in range(2)})
    Model(layers=layers)()
    next(generator())
    [launch("comprehension") for _ in range(1)]
    Größe()
    thread = threading.Thread(target=lambda: launch("thread"))
    thread.start()
    thread.join()
    for line in range(1, 300):  # Each is freed, and the next may take its address.
        exec(compile("\n" * (line - 1) + "launch('made')", f"/made/{line}.py", "exec"))


def graph():
    cuda.cuStreamBeginCapture_v2(None, 0)
    launch("captured")
    cuda.cuStreamEndCapture(None, None)
    cuda.cuGraphInstantiateWithFlags(None, None, 0)
    cuda.cuGraphLaunch(None, None)


def backward():
    node, line = libtorch.make_node(), sys._getframe().f_lineno
    libtorch.make_node()
    torch = __import__("torch.autograd.graph").autograd.graph
    torch.run_backward(libtorch.run_node, node, cuda, line)


def product():
    kernels = ctypes.CFUNCTYPE(None)(lambda: (launch("gemm"), launch("reduce")))
    cublas.cublasGemmEx(kernels, 0, 0, 30522, 128, 1024, None, None, 14)


def waits():
    cuda.cuEventRecord(ctypes.c_void_p(1), ctypes.c_void_p(7))
    cuda.cuStreamWaitEvent(ctypes.c_void_p(9), ctypes.c_void_p(1), 0)
    address = ctypes.c_uint64()
    cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(4096))
    cuda.cuMemFree_v2(address)


def stalls():
    garbage = [[] for _ in range(50_000)]
    launch("before")
    time.sleep(0.15)  # pause
    gc.collect()
    launch("after", len(garbage) and sys._getframe().f_lineno)


cuda.cuInit(0)
for part in (in_many_places, graph, product, waits, stalls, backward):
    part()
cuda.cuStreamSynchronize(None)
