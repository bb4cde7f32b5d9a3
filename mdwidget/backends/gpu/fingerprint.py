"""Everything besides the program that compiled code depends on."""

import functools
import sys
from importlib import metadata
from pathlib import Path

import numba

from ...compiler.cache import content_hash, source_hash
from ...forces.pme import ORDER
from ..engine import SHARED_FACTS
from .installed import compiles_for_amd


@functools.cache
def fingerprint() -> str:
    compiler = metadata.version("numba-hip" if compiles_for_amd() else "numba-cuda")
    versions = sys.version_info[:2], numba.__version__, compiler
    return content_hash(source_hash(Path(__file__).parent), ORDER, SHARED_FACTS, versions)
