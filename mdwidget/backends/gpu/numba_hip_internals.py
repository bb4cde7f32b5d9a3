"""What is used of numba-hip beyond its documented interface: its LLVM IR's text, and its comgr wrapper."""

import re
from collections.abc import Callable
from typing import Any

_WIDEST_AMD_BLOCK = 512  # the default of 1024 leaves a thread half the registers, and double precision spills
_first_architecture: dict[str, str] = {}


def _with_attributes(text: str) -> str:
    """numba-hip marks no function convergent, so LLVM might copy a barrier or an exchange into branches."""
    text = re.sub(r"^(define .*) (#\d+)", r"\1 convergent \2", text, flags=re.MULTILINE)
    widest = f'"amdgpu-flat-work-group-size"="1,{_WIDEST_AMD_BLOCK}"'
    return re.sub(r"^(define [^@]*amdgpu_kernel .*) (#\d+)", rf"\1 {widest} \2", text, flags=re.MULTILINE)


def to_code_object(kernel: Callable[..., None], signature: tuple[Any, ...], name: str, entry: str) -> bytes:
    """Compile for the architecture `name`, with the kernel renamed `entry`."""
    from numba import hip
    from numba.hip.util import comgrutils

    # numba-hip keeps the first architecture in each device function, and LLVM crashes on the mixture.
    if (first := _first_architecture.setdefault("name", name)) != name:
        raise RuntimeError(
            f"this process has compiled for {first}, and numba-hip cannot compile for {name} as well: "
            "use a process for each kind of card, and choose the card with HIP_VISIBLE_DEVICES"
        )
    text, _ = hip.compile_llvm_ir(kernel, signature, amdgpu_arch=name)
    # compile_llvm_ir ignores its `name` for a kernel, so the text is renamed.
    (mangled,) = re.findall(r'^define [^@]*amdgpu_kernel [^@]*@"?([^"(]+)', text, re.MULTILINE)
    renamed = _with_attributes(text.replace(mangled, entry)).encode()
    return bytes(comgrutils.compile_bc(renamed, f"amdgcn-amd-amdhsa--{name}", logging=True)[0])
