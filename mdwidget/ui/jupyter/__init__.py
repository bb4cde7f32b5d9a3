"""All that depends on the notebook host and on the version of ipywidgets."""
