"""Runs a module from `arrjit compile --emit=spirv`, `opencl-c` or `ptx` without arrjit.

It needs only NumPy, the manifest beside the module, and pyopencl or CuPy.
"""

import ast
import json
import operator
from pathlib import Path

import numpy as np


class OpenCL:
    def __init__(self, path, manifest):
        import pyopencl as cl

        self.cl = cl
        self.context = cl.create_some_context(interactive=False)
        self.queue = cl.CommandQueue(self.context)
        device = self.queue.device
        needs = manifest["requires"]
        if needs["cl_khr_fp64"] and "cl_khr_fp64" not in device.extensions:
            raise RuntimeError(f"{device.name} has no float64")
        if needs["group_size"] > device.max_work_group_size:
            raise RuntimeError(f"{device.name} has no groups of {needs['group_size']}")
        if manifest["target"]["format"] == "spirv":
            program = cl.Program(self.context, path.read_bytes())
        elif manifest["target"]["format"] == "opencl-c":
            program = cl.Program(self.context, path.read_text())
        else:
            program = cl.Program(self.context, [device], [path.read_bytes()])
        exact = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        program.build("-cl-fp32-correctly-rounded-divide-sqrt" if exact else "")
        self.kernels = [cl.Kernel(program, kernel["symbol"]) for kernel in manifest["kernels"]]

    def upload(self, data):
        return self.cl.Buffer(self.context, self.cl.mem_flags.COPY_HOST_PTR, hostbuf=data)

    def download(self, buffer):
        data = np.empty(buffer.size, np.uint8)
        self.cl.enqueue_copy(self.queue, data, buffer)
        return data

    def launch(self, kernel, groups, threads, parameters):
        self.kernels[kernel](self.queue, (groups * threads,), (threads,), *parameters)


class CUDA:
    def __init__(self, path, manifest):
        import cupy

        self.upload, self.download = cupy.asarray, cupy.asnumpy
        # CuPy remembers a module by its path.
        self.module = cupy.RawModule(path=str(path.resolve()))
        self.kernels = [self.module.get_function(k["symbol"]) for k in manifest["kernels"]]

    def launch(self, kernel, groups, threads, parameters):
        self.kernels[kernel]((groups,), (threads,), tuple(parameters))


def wrap(number):
    return (int(number) + 2**63) % 2**64 - 2**63


def real(word):
    return np.int64(word).view(np.float64)


def bits(number):
    return np.float64(number).view(np.int64)


def on_reals(function):
    return lambda *words: bits(function(*map(real, words)))


def div_shift(d):
    return (d - 1).bit_length() if 0 < d < 2**31 else 0


OPERATIONS = {
    "add": operator.add,
    "mul": operator.mul,
    "div": lambda a, b: b and a // b,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, n: a << n if 0 <= n < 64 else 0,
    "shr": lambda a, n: a >> (n if 0 <= n < 64 else 63),
    "pow": lambda a, n: pow(a, n, 2**64) if n >= 0 else 0,
    "eq": operator.eq,
    "lt": operator.lt,
    "select": lambda condition, a, b: a if condition else b,
    "inside": lambda a: a >= 0,
    "add_overflows": lambda a, b: wrap(a + b) != a + b,
    "sub_overflows": lambda a, b: wrap(a - b) != a - b,
    "mul_overflows": lambda a, b: wrap(a * b) != a * b,
    "pow_overflows": lambda a, n: n > 0 and not -(2**63) <= a ** min(n, 64) < 2**63,
    "div_magic": lambda d: ((2 ** div_shift(d) - d) << 32) // d + 1 if 0 < d < 2**31 else 0,
    "div_shift": div_shift,
    "fadd": on_reals(np.add),
    "fsub": on_reals(np.subtract),
    "fmul": on_reals(np.multiply),
    "fdiv": on_reals(np.divide),
    "ffloordiv": on_reals(np.floor_divide),
    "fmod": on_reals(np.mod),
    "fpow": on_reals(np.power),
    **{
        f"f{name}": on_reals(getattr(np, name))
        for name in ("floor", "ceil", "rint", "sqrt", "exp", "log", "sin", "cos")
    },
    "feq": lambda a, b: real(a) == real(b),
    "flt": lambda a, b: real(a) < real(b),
    "ffromint": bits,
    "ftoint": lambda a: min(max(int(np.nan_to_num(real(a))), -(2**63)), 2**63 - 1),
    "ftosingle": lambda a: np.float32(real(a)).view(np.uint32),
    "ftohalf": lambda a: np.float16(real(a)).view(np.uint16),
    "ffromsingle": lambda a: bits(np.uint32(a % 2**32).view(np.float32)),
}


def parse_dtype(text):
    if text[0] == "{":
        return np.dtype(ast.literal_eval(text))
    return np.lib.format.descr_to_dtype(ast.literal_eval(text) if text[0] == "[" else text)


def padded(data):
    """Bytes for a buffer, whose size must be a multiple of 4 and not 0."""
    return np.frombuffer(data + bytes(4 - len(data) % 4), np.uint8)


def convert(given, dtype):
    """A copy in C order. Floats may be rounded, but no other value may change."""
    given = np.asarray(given, dtype if dtype.names else None)
    copy = given.astype(dtype, "C", "same_kind" if dtype.kind in "fc" else "unsafe")
    if dtype.kind in "biu" and not np.array_equal(copy, given):
        raise TypeError(f"an argument's values do not fit in {dtype}")
    return copy


class Call:
    """Each array is copied to a buffer of its own, in C order."""

    def __init__(self, device, manifest, arguments):
        self.device, self.manifest = device, manifest
        # The others were compiled in.
        kinds = [each["kind"] for each in manifest["arguments"]]
        positions = [i for i, kind in enumerate(kinds) if kind not in ("static", "absent")]
        if len(arguments) != len(positions):
            raise TypeError(f"the module takes {len(positions)} arguments")
        self.originals, self.arguments = dict(zip(positions, arguments, strict=True)), {}
        for position, given in self.originals.items():
            wanted = manifest["arguments"][position]
            self.arguments[position] = convert(given, parse_dtype(wanted["dtype"]))
            if self.arguments[position].ndim != wanted["rank"]:
                raise TypeError(f"an argument must have rank {wanted['rank']}")
        self.variables, self.buffers, self.known = {}, {}, {}

    def value(self, index):
        if index not in self.known:
            with np.errstate(all="ignore"):
                self.known[index] = wrap(self.compute(*self.manifest["values"][index]))
        return self.known[index]

    def compute(self, name, *inputs):
        match name, *inputs:
            case "constant", number:
                return number
            case "extent", argument, axis:
                return self.arguments[argument].shape[axis]
            case "stride", argument, axis:
                return self.arguments[argument].strides[axis]
            case "scalar", argument, word:
                return int.from_bytes(self.arguments[argument].tobytes()[8 * word :][:8], "little")
            case "address", _:
                return 0
            case "overlap", first, second:
                if first == second:
                    return 1
                return 2 * np.may_share_memory(self.originals[first], self.originals[second])
            case "variable", number:
                return self.variables.get(number, 0)
        return OPERATIONS[name](*map(self.value, inputs))

    def error(self, message, value=None):
        kind = {"index": IndexError, "type": TypeError}.get(message["kind"], ValueError)
        return kind(message["text"].format(*map(self.value, message["values"]), value=value))

    def parameter(self, kind, id):
        if kind == "buffer":
            return self.buffers[id]
        number = np.int64(0 if kind == "buffer_offset" else self.value(id))
        return number.astype(np.int32) if kind == "int32" else number

    def read(self, buffer):
        return self.device.download(self.buffers[buffer])

    def perform(self, step):
        """Gives the position of the next step, if that is not the following one."""
        match step["step"]:
            case "check":
                if not self.value(step["condition"]):
                    raise self.error(step["message"])
            case "allocate":
                zeros = padded(bytes(self.value(step["bytes"])))
                self.buffers[step["buffer"]] = self.device.upload(zeros)
            case "initialize":
                contents = np.frombuffer(bytes.fromhex(step["contents"]), np.uint8)
                data = self.read(step["buffer"])
                data[: len(contents)] = contents
                self.buffers[step["buffer"]] = self.device.upload(data)
            case "release":
                self.buffers.pop(step["buffer"], None)
            case "launch":
                if (groups := self.value(step["units"])) > 0:
                    threads = self.manifest["kernels"][step["kernel"]]["group_size"]
                    parameters = [self.parameter(**each) for each in step["parameters"]]
                    self.device.launch(step["kernel"], groups, threads, parameters)
            case "fetch":
                data = self.read(step["buffer"])[self.value(step["offset"]) :][: step["bytes"]]
                self.variables[step["variable"]] = int.from_bytes(data, "little")
                self.known.clear()
            case "check_faults":
                reports = np.ndarray((len(step["faults"]), 2), np.int64, self.read(step["buffer"]))
                for (flag, value), message in zip(reports, step["faults"], strict=True):
                    if flag:
                        raise self.error(message, value)
            case "assign":
                values = [self.value(index) for index in step["values"]]
                sources = [self.buffers.get(index) for index in step["sources"]]
                self.variables.update(zip(step["variables"], values, strict=True))
                self.buffers.update(zip(step["references"], sources, strict=True))
                self.known.clear()
            case "jump":
                if not self.value(step["unless"]):
                    return step["to"]
            case other:
                raise NotImplementedError(f"the step '{other}'")
        return None

    def result(self, result):
        dtype = parse_dtype(result["dtype"])
        shape, strides, words = (
            [self.value(index) for index in result[key]] for key in ("shape", "strides", "words")
        )
        if result["kind"] == "scalar":
            return np.frombuffer(np.array(words, np.int64), dtype, 1).item()
        data = self.read(result["buffer"])
        return np.ndarray(shape, dtype, data, self.value(result["offset"]), strides)

    def run(self):
        if not all(map(self.value, self.manifest["guards"])):
            raise ValueError(
                "the module was not compiled for arguments of these shapes or overlaps"
            )
        shared = [(i, b) for i, b in enumerate(self.manifest["buffers"]) if b["argument"] >= 0]
        for index, buffer in shared:
            given, copy = self.originals[buffer["argument"]], self.arguments[buffer["argument"]]
            if buffer["written"] and np.asarray(given).dtype != copy.dtype:
                raise TypeError(f"an argument that is written must be an array of {copy.dtype}")
            self.buffers[index] = self.device.upload(padded(copy.tobytes()))
        position, steps = 0, self.manifest["steps"]
        while position < len(steps):
            jump = self.perform(steps[position])
            position = position + 1 if jump is None else jump
        for index, buffer in shared:
            if buffer["written"]:
                like = self.arguments[buffer["argument"]]
                stored = np.ndarray(like.shape, like.dtype, self.read(index))
                self.originals[buffer["argument"]][...] = stored
        results = tuple(map(self.result, self.manifest["results"]))
        return results if self.manifest["returns_tuple"] else next(iter(results), None)


def format_of(code):
    if code.startswith(b"\3\2#\7"):
        return "spirv"
    return "opencl-c" if code.startswith(b"// OpenCL C") else "ptx"


def load(path, entry=None):
    """A function of the module at `path`, by default its last. It takes and gives NumPy arrays."""
    manifest = json.loads(Path(path).with_suffix(".json").read_text())
    if manifest["version"] != 1:
        raise ValueError(f"the manifest has version {manifest['version']}, not 1")
    # k.spv and k.ptx give their manifests the same name.
    if manifest["target"]["format"] != format_of(Path(path).read_bytes()):
        raise ValueError(f"the manifest is that of another module than {path}")
    entries = {each["entry"]: each for each in (manifest, *manifest.get("other_entries", ()))}
    manifest = entries[entry] if entry else manifest
    device = {"opencl": OpenCL, "cuda": CUDA}[manifest["target"]["driver"]](Path(path), manifest)
    return lambda *arguments: Call(device, manifest, arguments).run()
