"""A simulation as one web page, whose engine is WebAssembly. The other half is frontend/src/page."""
