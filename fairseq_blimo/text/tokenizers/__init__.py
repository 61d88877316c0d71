"""Raw text to tokens and back: the one tokenizer, which `preprocessing.Preprocessor` builds on."""

from fairseq_blimo.text.tokenizers.tokenizer import UNSPACED, Tokenizer

__all__ = ["UNSPACED", "Tokenizer"]
