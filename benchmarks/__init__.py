"""Times schuss beside its peers. `make bench` runs it."""
