"""A reader for each format of structure file, and what the readers share."""
