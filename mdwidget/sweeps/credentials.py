"""Mutual TLS for a local cluster: both ends of every connection must hold a key made for that one sweep.

A port on 127.0.0.1 is open to every user of the machine, and Dask runs whatever code it is sent.
"""

import os
from pathlib import Path

from distributed import Security

_CERTIFICATE, _KEY = "certificate.pem", "key.pem"


def new_credentials(folder: Path) -> Security:
    """Make a key and its self-signed certificate, in files that only their owner can read."""
    made = Security.temporary()
    for name, text in ((_CERTIFICATE, made.tls_client_cert), (_KEY, made.tls_client_key)):
        with open(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(text.encode())
    return read_credentials(folder)


def read_credentials(folder: Path) -> Security:
    """Settings that trust that certificate alone, whatever authority Dask's configuration names."""
    files = {"tls_ca_file": str(folder / _CERTIFICATE)}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": str(folder / _CERTIFICATE), f"tls_{role}_key": str(folder / _KEY)}
    return Security(require_encryption=True, **files)
