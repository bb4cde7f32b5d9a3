"""The loops that no program changes. `code` imports and translates them only if the cache lacks one."""
