"""Runs a case on a target, between guard pages or canaries, and compares it with the oracle."""

import ctypes
import functools
import mmap
import re
from typing import Any, NamedTuple

import numpy as np

import arrjit
from fuzzer.case import MARGIN, Array, Bytes, Call, Case, arguments_of, fields_of
from fuzzer.oracle import HELPERS, MAX_ELEMENTS, Oracle, Unspecified
from harness import address_of, assert_same

USER_ERRORS = (IndexError, OverflowError, ZeroDivisionError, TypeError, ValueError)
_ARENA_BYTES = 256 << 20
_PROT_NONE = 0


class Verdict(NamedTuple):
    kind: str
    """One of `PASSES`, or the kind of failure, which shrinking keeps the same."""
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.kind not in PASSES


PASSES = ("same", "unspecified", "refused")
"""A refusal is a NotImplementedError or a LimitError: no answer, but not a wrong one."""


class _GuardedMemory:
    """Blocks that each touch a page which can be neither read nor written."""

    def __init__(self) -> None:
        self.arenas: list[Bytes] = []
        self.used, self.at_end = 0, True

    def __call__(self, size: int) -> Bytes:
        if self.used == len(self.arenas):
            whole = np.frombuffer(mmap.mmap(-1, _ARENA_BYTES, mmap.MAP_PRIVATE), np.uint8)
            for page in (whole[: mmap.PAGESIZE], whole[-mmap.PAGESIZE :]):
                start = ctypes.c_void_p(address_of(page))
                if ctypes.CDLL(None).mprotect(start, ctypes.c_size_t(page.size), _PROT_NONE):
                    raise OSError("cannot make a guard page")
            self.arenas.append(whole[mmap.PAGESIZE : -mmap.PAGESIZE])
        arena = self.arenas[self.used]
        self.used += 1
        return arena[-size:] if self.at_end else arena[:size]


_guarded = _GuardedMemory()


class _OnDevice:
    """Copies of host blocks, between canaries and with the same alignment."""

    def __init__(self, target: str, blocks: list[Bytes]) -> None:
        self.target, self.blocks = target, blocks
        self.starts = [MARGIN + address_of(block) % MARGIN for block in blocks]
        self.copies = [
            arrjit.to_device(np.pad(block, (start, MARGIN), constant_values=0x5A), target)
            for block, start in zip(blocks, self.starts, strict=True)
        ]

    def view(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        for block, start, copy in zip(self.blocks, self.starts, self.copies, strict=True):
            if 0 <= (offset := address_of(value) - address_of(block)) <= block.size:
                return arrjit.from_handle(
                    self.target,
                    copy.handle,
                    value.shape,
                    value.dtype,
                    strides=value.strides,
                    offset=copy.offset + start + offset,
                    read_only=not value.flags.writeable,
                    owner=copy,
                )
        raise Unspecified

    def fetch(self) -> None:
        for block, start, copy in zip(self.blocks, self.starts, self.copies, strict=True):
            before, block[...], after = np.split(copy.to_numpy(), [start, start + block.size])
            assert (before == 0x5A).all() and (after == 0x5A).all(), "a canary was overwritten"


def _to_host(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_to_host, result))
    return result.to_numpy() if isinstance(result, arrjit.DeviceArray) else result


def _specified_part(value: Any, zero_signs_differ: bool) -> Any:
    """A copy with no padding, and perhaps with no negative zeros."""
    if isinstance(value, tuple):
        return tuple(_specified_part(item, zero_signs_differ) for item in value)
    if value is None:
        return None
    copy = np.zeros_like(value := np.asarray(value))
    if not copy.ndim and not copy.dtype.names:  # It may come back as a scalar.
        copy = copy.astype(copy.dtype.newbyteorder("="))
    for part, original in zip(fields_of(copy), fields_of(value), strict=True):
        np.copyto(part, original, where=original != 0 if zero_signs_differ else True)
    return copy


def _expect(oracle: Oracle, text: str, arguments: dict[str, Any]) -> Any:
    oracle.run(text)
    inputs = {name: value for name, value in arguments.items() if name != "out"}
    result = oracle.call(oracle.scope["f"], **inputs)
    if any(np.size(x) > MAX_ELEMENTS for x in (result if isinstance(result, tuple) else [result])):
        raise Unspecified
    if "out" not in arguments:
        return result
    out = arguments["out"]
    if not isinstance(result, np.ndarray) or out.shape != result.shape:
        raise Unspecified
    oracle.call(np.copyto, out, result.copy())
    return out


def _sharing(result: Any, blocks: list[Bytes]) -> list[Any]:
    """For each array that is returned, its place in an argument, and which results it meets."""
    items = result if isinstance(result, tuple) else (result,)
    arrays = [x for x in items if isinstance(x, np.ndarray) and x.size and x.ndim]
    return [
        (
            [address_of(x) - address_of(b) for b in blocks if np.may_share_memory(x, b)],
            [np.may_share_memory(x, other) for other in arrays],
        )
        for x in arrays
    ]


def _assert_same_sharing(
    actual: Any, our_blocks: list[Bytes], expected: Any, their_blocks: list[Bytes]
) -> None:
    ours, theirs = _sharing(actual, our_blocks), _sharing(expected, their_blocks)
    assert ours == theirs, f"the results share memory as {ours}, not {theirs}"


def _listed_refusal(error: arrjit.Error, case: Case, arguments: dict[str, Any]) -> str:
    """Names the error if the manual gives it as a difference from NumPy."""
    text = case.text
    if "on one path and" in error.message:
        return "a variable has different types where paths meet"
    has_paths = re.search(r"^ +(if|for|while) ", text[text.index("def f(") :], re.MULTILINE)
    if "is read-only" in error.message and has_paths:
        return "a store that reaches a read-only array on some path"
    if ".at() would compute in" in error.message:
        return "an update by values of another kind"
    if error.message.endswith("corresponding boolean axis is 0"):
        return "an empty mask for an axis that is not empty"
    # Every statement was run with the first call's ranks, and need not fit any others.
    has_other_ranks = any(
        isinstance(first, Array) and len(first.shape) != np.ndim(arguments[name])
        for name, first in case.calls[0].items()
        if name in arguments
    )
    if has_paths and has_other_ranks and isinstance(error, USER_ERRORS):
        return "ranks that do not fit, on a path that is not taken"
    return ""


def _is_same_error(ours: arrjit.Error, theirs: Exception) -> bool:
    """The kind must agree, and the index or the program's own message, which tell the iteration."""
    marks = [re.findall(r"(?:index|fault) -?\d+", text) for text in (ours.message, str(theirs))]
    return isinstance(ours, type(theirs)) and marks[0] == marks[1]


def _judge_call(
    case: Case, call: Call, function: arrjit.Function, target: str, oracle: Oracle
) -> Verdict:
    expected, refusal = None, None
    try:
        theirs, their_blocks = arguments_of(call, at_end=case.at_end)
    except (*USER_ERRORS, NameError):
        return Verdict("unspecified")
    try:
        expected = _expect(oracle, case.text, theirs)
    except (*USER_ERRORS, AssertionError) as error:
        refusal = error
    except (Unspecified, NameError, AttributeError, KeyError, MemoryError):
        return Verdict("unspecified")

    _guarded.used, _guarded.at_end = 0, case.at_end
    ours, our_blocks = arguments_of(call, _guarded, case.at_end)
    try:
        if target != "cpu" and case.resident:
            device = _OnDevice(target, our_blocks)
            actual = _to_host(function(**{name: device.view(x) for name, x in ours.items()}))
            device.fetch()
        else:
            actual = function(**ours)
    except Unspecified:
        return Verdict("unspecified")
    except (arrjit.LimitError, NotImplementedError) as error:
        return Verdict("refused", getattr(error, "message", str(error)))
    except arrjit.Error as error:
        if refusal and case.is_nest and not _is_same_error(error, refusal):
            kinds = f"{type(error).__name__} for {type(refusal).__name__}"
            return Verdict(f"another {kinds}", f"{error.message}; Python has: {refusal}")
        # Any other program with several faults may report another one first.
        if refusal and isinstance(error, (*USER_ERRORS, AssertionError)):
            return Verdict("same")
        if isinstance(error, OverflowError) and oracle.left_int64:
            return Verdict("refused", "a Python integer beyond an int64")
        if reason := _listed_refusal(error, case, ours):
            return Verdict("refused", reason)
        return Verdict(type(error).__name__, str(error))
    if refusal:
        return Verdict(f"no {type(refusal).__name__}", str(refusal))

    plain = functools.partial(_specified_part, zero_signs_differ=oracle.zero_signs_differ)
    assert_same(plain(actual), plain(expected))
    if target == "cpu" or not case.resident:
        _assert_same_sharing(actual, our_blocks, expected, their_blocks)
    arrays = [name for name, value in ours.items() if isinstance(value, np.ndarray)]
    for name in arrays:
        assert_same(plain(ours[name]), plain(theirs[name]), what=f"argument {name}")
    for array in (side[name] for side in (ours, theirs) for name in arrays):
        if array.flags.writeable:
            array[...] = np.zeros((), array.dtype)
    for our_block, their_block in zip(our_blocks, their_blocks, strict=True):
        assert np.array_equal(our_block, their_block), "bytes outside the elements were changed"
    return Verdict("same")


def text_of(case: Case) -> str:
    """The program, with the helpers that it calls."""
    helpers = [text for name, text in HELPERS.items() if name in case.text]
    return "\n".join([case.text, *helpers])


def judge(case: Case, target: str) -> Verdict:
    """The first failure among the calls, or else the verdict on the first."""
    verdicts = []
    function = arrjit.compile(text_of(case), target=target, schedule=case.schedule)["f"]
    for call in case.calls:
        try:
            with np.errstate(all="ignore"):
                oracle = Oracle(bounds_work=not case.is_nest)
                verdicts.append(_judge_call(case, call, function, target, oracle))
        except AssertionError as error:
            kind = next(
                (word for word in ("dtype", "shape") if f": {word} " in str(error)), "value"
            )
            return Verdict(f"wrong {kind}", str(error))
        if verdicts[-1].failed:
            return verdicts[-1]
    return verdicts[0]
