"""The choice of sacrebleu's tokenizer. Its default, 13a, needs spaces between words."""

from collections.abc import Iterable
from itertools import islice

from fairseq_blimo.text.languages import get_script

_TOKENIZER_BY_SCRIPT = {
    **dict.fromkeys(("Hans", "Hant"), "zh"),
    **dict.fromkeys(("Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"), "char"),
}
_MAX_SAMPLE_SIZE = 5000
"""The number of lines or words that are examined."""
_MIN_UNSPACED_SHARE = 0.25
"""One Han character stands for several Latin letters, so a quarter of the letters is most of the text."""
_MIN_KANA_PER_HAN = 0.05
"""Chinese text quotes a few kana; Japanese has about as many kana as Han characters."""


def select_bleu_tokenizer(
    language: str | None = None, text: Iterable[str] = (), is_tokenized: bool = False
) -> str:
    """Return the name of sacrebleu's tokenizer for a target language.

    The script of `text`, which is lines or words, decides; if it has no letters, the usual script of
    `language` does. Chinese is always scored by character. Other scripts without spaces are too, unless
    `is_tokenized` says that the text is already split into tokens.
    """
    script = _detect_script("".join(islice(text, _MAX_SAMPLE_SIZE))) or (language and get_script(language))
    tokenizer = _TOKENIZER_BY_SCRIPT.get(script or "", "13a")
    return "none" if is_tokenized and tokenizer != "zh" else tokenizer


def _detect_script(sample: str) -> str | None:
    """Return the sample's script if that has no spaces, "Zyyy" for any other, or None without letters."""
    import regex

    def count_letters(script: str) -> int:
        return sum(map(len, regex.findall(rf"(?V1)[\p{{{script}}}&&\p{{L}}]+", sample)))

    letter_count = sum(map(str.isalpha, sample))
    if not letter_count:
        return None
    han_count, kana_count = count_letters("Han"), count_letters("Hiragana") + count_letters("Katakana")
    counts = {"Jpan" if kana_count >= _MIN_KANA_PER_HAN * han_count else "Hans": han_count + kana_count}
    counts |= {script: count_letters(script) for script in ("Thai", "Laoo", "Khmr", "Mymr", "Tibt")}
    script = max(counts, key=counts.__getitem__)
    return script if counts[script] > _MIN_UNSPACED_SHARE * letter_count else "Zyyy"
