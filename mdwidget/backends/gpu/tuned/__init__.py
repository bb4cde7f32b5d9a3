"""What makes the resident and graph plans fast, and runs on NVIDIA only.

The files in `kernels` are modules of this package too. Imported from here, they get this `primitives`.
"""

from .. import kernels

__path__ += kernels.__path__
