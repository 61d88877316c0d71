"""`blimo train`: from raw files to a model directory."""

from fairseq_blimo.training.config import TrainingConfig
from fairseq_blimo.training.pipeline import train_model
from fairseq_blimo.training.report import TrainingReport

__all__ = ["TrainingConfig", "TrainingReport", "train_model"]
