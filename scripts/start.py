"""Set everything up and open the tour in JupyterLab. Arguments go to the `mdwidget` command."""

import sys

import environment

if __name__ == "__main__":
    environment.prepare("openmm")  # for the lesson on proteins
    environment.become("mdwidget", *sys.argv[1:])
