"""`python -m mdwidget` is the `mdwidget` command."""

from mdwidget.cli import main

if __name__ == "__main__":
    main()
