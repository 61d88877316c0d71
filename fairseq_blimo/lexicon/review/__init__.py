"""The HTML review page."""
