"""Compile for an AMD card that is not there."""

import typing
from types import SimpleNamespace

from mdwidget.backends.gpu import machine_code, numba_hip_internals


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


def plug_in(architecture, monkeypatch):
    """As if in a new process with this card, except that device functions keep their types."""
    from numba.hip import codegen, dispatcher

    label = codegen.HIPCodeLibrary._apply_llvm_amdgpu_modifications
    label = getattr(label, "original", label)

    def forget_the_last_card(library, *arguments):
        for function in library._module.functions:
            function.attributes -= {each for each in function.attributes if each.startswith('"target-')}
        label(library, *arguments)

    forget_the_last_card.original = label
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: SimpleNamespace(amdgpu_arch=architecture))
    monkeypatch.setattr(codegen.HIPCodeLibrary, "_apply_llvm_amdgpu_modifications", forget_the_last_card)
    monkeypatch.setattr(numba_hip_internals, "_first_architecture", {})
