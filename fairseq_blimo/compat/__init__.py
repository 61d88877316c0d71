"""Patches to fairseq, applied when the plugin loads."""

from fairseq_blimo.errors import import_extra

# Importing fairseq registers every plugin module, so it has to happen before any of them has begun to load.
import_extra("fairseq", extra="fairseq")
