"""Gives the binding the Python code that it calls. The package imports this before all else."""

from arrjit import _arrays, _core, _devices, _dtypes, _errors, _foreign, _values

_core.install_hooks(
    make_error=_errors.from_status,
    dtype_text=_dtypes.text,
    scalar_dtype=_dtypes.scalar,
    convert_argument=_values.convert_argument,
    open_device=_devices.device,
    describe_stream=_devices.describe_stream,
    array_type=_arrays.DeviceArray,
    note_store=_foreign.note_store,
)
_devices.offer_libdevice()
