"""Gives the binding the Python code that it calls. The package imports this before all else."""

from arrjit import _arrays, _core, _devices, _dtypes, _errors, _foreign, _function, _links, _values

_core.install_hooks(
    make_error=_errors.from_status,
    dtype_text=_dtypes.text,
    scalar_dtype=_dtypes.scalar,
    static_literal=_values.static_literal,
    open_device=_devices.device,
    describe_stream=_devices.describe_stream,
    array_type=_arrays.DeviceArray,
    note_store=_foreign.note_store,
    apply=_values.apply,
    result_type=_function.result_type,
    relink=_links.Relink,
)
_devices.offer_libdevice()
