"""Each module has `run(scratch: Path) -> Iterator[Row]`, and is found by its name."""
