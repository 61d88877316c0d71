"""Restores the dictionary forms of morphemes: ажлын is ажил + ын."""
