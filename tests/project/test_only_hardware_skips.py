"""CI's guard against tests that skip quietly."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_only_a_gpu_test_may_skip(tmp_path):
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('not_installed')\n")
    (tmp_path / "test_each.py").write_text(
        "import pytest\n"
        "@pytest.mark.gpu\n"
        "def test_hardware(): pytest.skip('no GPU')\n"
        "def test_quiet(): pytest.skip('no browser')\n"
        "def test_plain(): pass\n"
    )
    options = ["-p", "only_hardware_skips", "-o", "markers=gpu", "--continue-on-collection-errors"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
        text=True,
    )
    assert "1 failed, 1 passed, 1 skipped, 1 error" in run.stdout
    assert "FAILED test_each.py::test_quiet" in run.stdout
