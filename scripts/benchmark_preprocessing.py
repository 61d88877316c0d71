"""How much of a text survives preprocessing and its inverse, and how fast both are, beside sacremoses.

Each system trains on TRAIN, turns each line of VALID into lower-case tokens, and writes it again from those
tokens alone. Of the source, only the text of protected spans and the case of the first word are known.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from sacrebleu import corpus_bleu
from sacremoses import MosesDetokenizer, MosesTokenizer, MosesTruecaser

from fairseq_blimo.preprocessing import PLACEHOLDER_TOKENS, Preprocessor, TranslatedSentence
from fairseq_blimo.text.corpus import Corpus


def train_preprocessor(lines: list[str], language: str) -> Callable[[str], str]:
    preprocessor = Preprocessor.train([Corpus.from_lines(lines)], language)

    def run_round_trip(line: str) -> str:
        encoded = preprocessor.encode(line)
        translations = [
            TranslatedSentence(
                sentence.tokens,
                [index if token in PLACEHOLDER_TOKENS else -1 for index, token in enumerate(sentence.tokens)],
                {},
            )
            for sentence in encoded.sentences
        ]
        return preprocessor.decode(encoded, translations)

    return run_round_trip


def train_moses(lines: list[str], language: str) -> Callable[[str], str]:
    tokenizer, detokenizer, truecaser = MosesTokenizer(language), MosesDetokenizer(language), MosesTruecaser()
    truecaser.train([tokenizer.tokenize(line) for line in lines])

    def run_round_trip(line: str) -> str:
        tokens = tokenizer.tokenize(line, return_str=True).lower()
        text: str = detokenizer.detokenize(truecaser.truecase(tokens))
        return text if line[:1].islower() else text[:1].upper() + text[1:]

    return run_round_trip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("valid", type=Path)
    parser.add_argument("--lang", required=True)
    args = parser.parse_args()
    train, valid = (
        path.read_text("utf-8").removesuffix("\n").split("\n") for path in (args.train, args.valid)
    )
    Corpus.from_lines(valid)  # Loads the compiled scanner.
    for name, train_system in (("Preprocessor", train_preprocessor), ("sacremoses", train_moses)):
        start = time.process_time()
        run_round_trip = train_system(train, args.lang)
        trained = time.process_time()
        output = list(map(run_round_trip, valid))
        rate = len(valid) / (time.process_time() - trained)
        bleu = corpus_bleu(output, [valid], force=True).score
        print(f"{name}: BLEU {bleu:.1f}, training {trained - start:.1f} CPU s, {rate:.0f} lines/s")


if __name__ == "__main__":
    main()
