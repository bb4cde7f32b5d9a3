"""Things to do with a simulation. Nothing here knows of Jupyter."""
