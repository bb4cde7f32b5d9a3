"""From a tuple of interactions to straight-line code. Nothing here knows of devices."""
