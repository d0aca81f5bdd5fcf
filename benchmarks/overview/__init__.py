"""The one table of `make bench`: every model family, through the command line and Python."""
