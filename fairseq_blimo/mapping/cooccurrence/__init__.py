"""The default method of `blimo map`: matching co-occurrence counts. `pipeline.py` is the entry point."""
