"""Recipes: from raw text to a table of results, through the commands that a user would type."""
