"""Compiles NumPy-style array programs to fused kernels for the CPU, CUDA and OpenCL.

`evaluate` runs an expression, `jit` and `elementwise` compile Python functions, and `compile`
takes a program's text. `arrjit.uchar4`, `arrjit.float3` and their kin are OpenCL's vector dtypes.
"""

from arrjit import _core, _setup  # noqa: F401
from arrjit._arrays import DeviceArray as DeviceArray
from arrjit._arrays import asarray as asarray
from arrjit._arrays import from_handle as from_handle
from arrjit._arrays import to_device as to_device
from arrjit._cache import configure_cache as configure_cache
from arrjit._core import Device as Device
from arrjit._core import DeviceInfo as DeviceInfo
from arrjit._core import get_num_threads as get_num_threads
from arrjit._core import set_num_threads as set_num_threads
from arrjit._decorators import elementwise as elementwise
from arrjit._decorators import jit as jit
from arrjit._devices import adopt as adopt
from arrjit._devices import device as device
from arrjit._devices import devices as devices
from arrjit._errors import CancelledError as CancelledError
from arrjit._errors import DeviceError as DeviceError
from arrjit._errors import Error as Error
from arrjit._errors import InternalError as InternalError
from arrjit._errors import LimitError as LimitError
from arrjit._errors import LinkError as LinkError
from arrjit._errors import UnavailableError as UnavailableError
from arrjit._evaluate import evaluate as evaluate
from arrjit._evaluate import expression as expression
from arrjit._extern import extern as extern
from arrjit._function import ArrayType as ArrayType
from arrjit._function import Explanation as Explanation
from arrjit._function import Function as Function
from arrjit._function import Module as Module
from arrjit._function import compile as compile
from arrjit._function import compile_ir as compile_ir
from arrjit._library import prange as prange
from arrjit._profile import Profile as Profile
from arrjit._vectors import *  # noqa: F403

__version__ = _core.version()
