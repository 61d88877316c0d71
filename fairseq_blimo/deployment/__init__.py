"""Model directories, and translation from raw text to raw text with them.

`translator.Translator` opens any model directory; `export.export_model` makes one from a checkpoint. Only
`conversion` imports fairseq and torch, so nothing is imported here.
"""
