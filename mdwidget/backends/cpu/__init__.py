"""The CPU backend: fixed loops in a small part of Python, around loops printed for each set of terms."""
