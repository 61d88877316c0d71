"""Train and tune Thot's phrase-based model with its defaults, as a peer for benchmark_translation.py.

usage: PYTHON scripts/train_thot.py SOURCE TARGET DIRECTORY

PYTHON is an interpreter that has `sil-machine[thot]`.
"""

import sys

from machine.corpora import TextFileTextCorpus
from machine.tokenization import LatinWordTokenizer
from machine.translation.thot import ThotSmtModelTrainer, ThotSmtParameters

source_path, target_path, directory = sys.argv[1:]
corpus = TextFileTextCorpus(source_path).align_rows(TextFileTextCorpus(target_path))
parameters = ThotSmtParameters(
    translation_model_filename_prefix=f"{directory}/tm/src_trg",
    language_model_filename_prefix=f"{directory}/lm/trg.lm",
)
tokenizer = LatinWordTokenizer()
with ThotSmtModelTrainer("hmm", corpus, parameters, tokenizer, tokenizer, True, True) as trainer:
    trainer.train()
    trainer.save()
    print(trainer.stats.train_corpus_size, "pairs")
