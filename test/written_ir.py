"""Writes programs in the array dialect, for what no program text is sure to compile to."""

import json

import numpy as np

import arrjit

SCALARS = {"f64": "<f8", "f32": "<f4", "i64": "<i8", "i32": "<i4", "i1": "|b1"}


def of(scalar, shape):
    return f"!array.of<{scalar} {json.dumps(shape)}>"


def strides(scalar, shape):
    """Those of C order."""
    size = str(np.dtype(SCALARS[scalar]).itemsize)
    return ["*".join([size, *shape[axis + 1 :]]) for axis in range(len(shape))]


def offset(scalar, shape):
    return " + ".join(f"{step}*i{k}" for k, step in enumerate(strides(scalar, shape))) or "0"


def span(scalar, shape):
    return "*".join([str(np.dtype(SCALARS[scalar]).itemsize), *shape])


class Program:
    """Arguments are pairs of a scalar type and a rank, in C order. Number k is the buffer %argk."""

    def __init__(self, *arguments):
        self.arguments, self.lines, self.arrays = arguments, [], {}
        for k in range(len(arguments)):
            self.add(f'%arg{k} = array.argument {k} span "{span(*self.type_of(k))}"')

    def type_of(self, k):
        scalar, rank = self.arguments[k]
        return scalar, [f"n{k}_{axis}" for axis in range(rank)]

    def add(self, text):
        self.lines.append(text)

    def define(self, scalars, shape, text):
        names = [f"%v{len(self.arrays) + k}" for k in range(len(scalars))]
        self.arrays |= {name: (scalar, shape) for name, scalar in zip(names, scalars, strict=True)}
        self.add(f"{', '.join(names)} = {text}" if names else text)
        return names[0] if len(names) == 1 else names

    def read(self, k, at=None, shape=None):
        """Argument k, or its elements `at` the indices of `shape`."""
        scalar, own = self.type_of(k)
        text = f'array.read %arg{k}["{offset(scalar, own)}"] : {of(scalar, own)}'
        whole = self.define([scalar], own, text)
        return whole if at is None else self.view(whole, at, shape)

    def view(self, array, at, shape):
        scalar, own = self.arrays[array]
        types = f"{of(scalar, own)} -> {of(scalar, shape)}"
        return self.define([scalar], shape, f"array.view {array}{json.dumps(at)} : {types}")

    def signature(self, inputs, scalars, shape):
        given = ", ".join(of(*self.arrays[array]) for array in inputs)
        return f"({given}) -> ({', '.join(of(scalar, shape) for scalar in scalars)})"

    def map(self, shape, inputs, scalars, body):
        """The body takes %e0, %e1..."""
        taken = ", ".join(f"%e{k}: {self.arrays[array][0]}" for k, array in enumerate(inputs))
        head = f"array.map {json.dumps(shape)}({', '.join(inputs)})"
        types = self.signature(inputs, scalars, shape)
        return self.define(scalars, shape, f"{head} : {types} {{\n^bb0({taken}):\n{body}\n}}")

    def combine(self, head, inputs, identities, shape, body):
        """The combiner takes %p0, %p1... and then %q0, %q1..."""
        scalars = [self.arrays[array][0] for array in inputs[: len(identities)]]
        taken = ", ".join(f"%{side}{k}: {t}" for side in "pq" for k, t in enumerate(scalars))
        types = self.signature(inputs, scalars, shape)
        region = f"{{\n^bb0({taken}, %inOrder: i1):\n{body}\n}}"
        text = f"{head} from [{', '.join(identities)}] : {types} {region}"
        return self.define(scalars, shape, text)

    def reduce(self, inputs, axes, identities, body):
        """With seeds after its terms, it is ordered."""
        kept = [n for axis, n in enumerate(self.arrays[inputs[0]][1]) if axis not in axes]
        ordered = "ordered" if len(inputs) > len(identities) else ""
        head = f"array.reduce {ordered} {', '.join(inputs)} over {axes}"
        return self.combine(head, inputs, identities, kept, body)

    def scan(self, inputs, axis, identities, body):
        head = f"array.scan {', '.join(inputs)} along {axis}"
        return self.combine(head, inputs, identities, self.arrays[inputs[0]][1], body)

    def write(self, array, buffer):
        type_ = self.arrays[array]
        self.add(f'array.write {array}, {buffer}["{offset(*type_)}"] : {of(*type_)}')

    def give(self, *arrays):
        for array in arrays:
            scalar, shape = self.arrays[array]
            buffer = f"%out{len(self.lines)}"
            self.add(f'{buffer} = array.alloc "{span(scalar, shape)}"')
            self.write(array, buffer)
            layout = f"shape {json.dumps(shape)} strides {json.dumps(strides(scalar, shape))}"
            self.add(f'array.result {buffer}["0"] "{SCALARS[scalar]}" {layout}')

    def compile(self, target, schedule=""):
        """The function gives a tuple."""
        names = json.dumps([f"a{k}" for k in range(len(self.arguments))])
        types = ", ".join(f'<dtype = "{SCALARS[t]}", rank = {rank}>' for t, rank in self.arguments)
        signature = f"signature = #array.signature<arguments = [{types}]>"
        head = f'array.program "f" attributes {{parameters = {names}, returns_tuple, {signature}}}'
        text = "\n".join([head + " {", *self.lines, "}"])
        return arrjit.compile_ir(text, target=target, schedule=schedule)
