"""An optimizer and a learning-rate schedule for fairseq."""

from fairseq_blimo.errors import import_extra

# Importing fairseq registers every plugin module, so it has to happen before any of them has begun to load.
import_extra("fairseq", extra="fairseq")
