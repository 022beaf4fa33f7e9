"""arrjit and its peers behind one interface. A peer is imported only when it is asked for."""

import importlib
import types
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from catalogue import Array, Workload

import arrjit

Function = Callable[..., Any]


class Side:
    """NumPy itself, and the defaults for the others."""

    name = "numpy"
    is_peer = True
    compiles = False

    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu

    def compile(self, workload: Workload) -> Function | None:
        """None if this side has no way to run the workload."""
        return workload.function

    def compile_small_triad(self, triad: Workload) -> Any:
        """The form with the least overhead."""
        return self.compile(triad)

    def load(self, array: Array) -> Any:
        return array

    def fetch(self, result: Any) -> Array:
        return np.asarray(result)

    def wait(self, result: Any) -> None:
        """Returns once the result, and all before it, has been computed."""


def rebound(workload: Workload, numpy: object) -> Function | None:
    """The workload's function, with another library in NumPy's place."""
    if workload.program:
        return None
    function = workload.function
    return types.FunctionType(function.__code__, function.__globals__ | {"np": numpy})


class Arrjit(Side):
    is_peer = False
    compiles = True

    def __init__(self, target: str, fastmath: bool) -> None:
        super().__init__(on_gpu=target != "cpu")
        self.device, self.fastmath = arrjit.device(target), fastmath
        self.name = f"arrjit-{target}" + ("-fastmath" if fastmath else "")

    def compile(self, workload: Workload) -> Function:
        if workload.program:
            module = arrjit.compile(workload.program, fastmath=self.fastmath)
            return module[workload.function.__name__]
        return arrjit.jit(workload.function, fastmath=self.fastmath)

    def load(self, array: Array) -> Any:
        return arrjit.to_device(array, self.device) if self.on_gpu else array

    def fetch(self, result: Any) -> Array:
        return result.to_numpy() if isinstance(result, arrjit.DeviceArray) else np.asarray(result)

    def wait(self, result: Any) -> None:
        self.device.synchronize()


class Rewritten(Side):
    """A peer for which each workload is written by hand, in the module `<name>_kernels`."""

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.kernels = importlib.import_module(f"{self.name}_kernels")

    def compile(self, workload: Workload) -> Function | None:
        return getattr(self.kernels, workload.function.__name__, None)


class Numexpr(Rewritten):
    name = "numexpr"


class Numba(Rewritten):
    name = "numba"
    compiles = True

    def compile_small_triad(self, triad: Workload) -> Any:
        return self.kernels.numba.njit(self.kernels.triad.py_func)


class Jax(Side):
    name = "jax"
    compiles = True

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_platforms", "cuda" if on_gpu else "cpu")

    def compile(self, workload: Workload) -> Function | None:
        function = rebound(workload, self.jax.numpy)
        return self.jax.jit(function) if function else None

    def load(self, array: Array) -> Any:
        return self.jax.device_put(array)

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)


class Torch(Side):
    name = "torch"
    compiles = True

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.torch = importlib.import_module("torch")
        if not (on_gpu or importlib.import_module("torch._inductor.cpu_vec_isa").pick_vec_isa()):
            raise RuntimeError("torch.compile found no vector ISA, and would run scalar code")

    def compile(self, workload: Workload) -> Function | None:
        torch = self.torch
        # It keeps only a few variants of one function, and then stops compiling.
        torch.compiler.reset()
        numpy = types.ModuleType("numpy_on_torch")
        for name in ("sin", "cos", "arcsin", "tanh", "exp", "log", "sqrt", "int32", "uint8"):
            setattr(numpy, name, getattr(torch, name))
        vars(numpy).update(
            max=lambda x, axis, keepdims=False: x.amax(axis, keepdims),
            sum=lambda x, axis=None, keepdims=False: x.sum(axis, keepdims),
            mean=lambda x, axis, keepdims=False: x.mean(axis, keepdims),
            argmin=lambda x, axis: x.argmin(axis),
            cumsum=lambda x, axis=0: x.cumsum(axis),
            repeat=lambda x, count, axis: x.repeat_interleave(count, axis),
            maximum=lambda x, low: x.clamp_min(low),
            astype=lambda x, dtype: x.to(dtype),
        )
        function = rebound(workload, numpy)
        return torch.compile(function, dynamic=False, fullgraph=True) if function else None

    def load(self, array: Array) -> Any:
        return self.torch.from_numpy(array).to("cuda" if self.on_gpu else "cpu")

    def fetch(self, result: Any) -> Array:
        return np.asarray(result.cpu())

    def wait(self, result: Any) -> None:
        if self.on_gpu:
            self.torch.cuda.synchronize()


class Cupy(Side):
    name = "cupy"
    # Those that cupy.fuse turns into one kernel.
    FUSED: ClassVar = {"triad", "polynomial", "haversine", "black_scholes", "bias_silu"}

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.cupy = importlib.import_module("cupy")

    def compile(self, workload: Workload) -> Function | None:
        function = rebound(workload, self.cupy)
        return self.cupy.fuse(function) if workload.function.__name__ in self.FUSED else function

    def compile_small_triad(self, triad: Workload) -> Any:
        return self.cupy.ElementwiseKernel("T a, T b, T c", "T y", "y = 2 * a + b * c", "triad")

    def load(self, array: Array) -> Any:
        return self.cupy.asarray(array)

    def fetch(self, result: Any) -> Array:
        return np.asarray(result.get())

    def wait(self, result: Any) -> None:
        self.cupy.cuda.Device().synchronize()


CPU_PEERS: list[type[Side]] = [Side, Numexpr, Numba, Jax, Torch]
GPU_PEERS: list[type[Side]] = [Cupy, Jax, Torch]
