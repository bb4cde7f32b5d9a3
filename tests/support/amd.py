"""Compile for an AMD card that is not there. Each architecture needs a process of its own."""

import struct
import typing
from types import SimpleNamespace

from mdwidget.backends.gpu import machine_code


def argument_bytes(annotation, precision, tilted):
    """Of each argument that a launch passes for this one."""
    if annotation in (int, float):
        return [8 if (annotation, precision) == (float, "double") else 4]
    if typing.get_origin(annotation) is typing.Annotated:
        return [8]
    if type(None) in typing.get_args(annotation):
        return argument_bytes(typing.get_args(annotation)[0], precision, tilted) if tilted else [8]
    fields = machine_code.fields(annotation)
    return [size for field in fields for size in argument_bytes(field, precision, tilted)]


def bound(binder, arguments, name):
    from mdwidget.backends.gpu import toolchain

    return getattr(getattr(toolchain, binder)(*arguments, portable=True), name)


def describe(source, precision, tilted, architecture, disassemble):
    """What the code object says of itself, and what a launch would pass to it."""
    from numba.hip import dispatcher
    from rocm import comgr

    dispatcher.get_current_device = lambda: SimpleNamespace(amdgpu_arch=architecture)
    kernel = source()
    code = machine_code.build(kernel, precision, architecture, tilted)
    (metadata,) = comgr.parse_code_obj_metadata(code, len(code))["amdhsa.kernels"]
    symbols, isa = comgr.parse_code_symbols(code, len(code)), f"amdgcn-amd-amdhsa--{architecture}"
    return SimpleNamespace(
        header=struct.unpack_from("<4s14xH28xB", code),
        metadata=metadata,
        undefined=[name for name, symbol in symbols.items() if name and symbol["is_undefined"]],
        passed=argument_bytes(kernel, precision, tilted),
        assembly=disassemble and comgr.disassemble_code_obj_function(code, isa, machine_code.ENTRY),
    )
