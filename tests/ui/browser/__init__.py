"""Tests in real JupyterLab. This is a package so that its fixtures can last exactly as long as it runs."""
