"""Word segmentation for scripts without spaces."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec

from fairseq_blimo.errors import import_extra
from fairseq_blimo.text.tokenizers.characters import CJK, TIBETAN_LETTER, compile_pattern

ICU, JIEBA, MECAB, CHARACTERS = WORD_SEGMENTERS = ("icu", "jieba", "mecab", "characters")

_EXTRAS = {"zh": (JIEBA, ("rjieba",)), "ja": (MECAB, ("fugashi", "unidic_lite"))}
# MeCab crashes the process on an input of some megabytes.
_BOUNDED_RUN = compile_pattern(r"\X{1,1000}")
_GRAPHEME = compile_pattern(r"\X")
_TIBETAN_SYLLABLE = compile_pattern(rf"{TIBETAN_LETTER}+[་༌]?")
_CJK = compile_pattern(CJK)
_HAS_ICU_DICTIONARY = compile_pattern(rf"[{CJK}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]")


def select_word_segmenter(language: str) -> str:
    """The segmenter for Chinese and Japanese characters: that of `language`'s extra if installed, or ICU."""
    name, modules = _EXTRAS.get(language, (ICU, ()))
    return name if all(map(find_spec, modules)) else ICU


def segment_words(run: str, cjk_segmenter: str) -> list[str]:
    """The words of `run`, which has only letters of one script without spaces."""
    if syllables := _TIBETAN_SYLLABLE.findall(run):
        return syllables
    if not _HAS_ICU_DICTIONARY.match(run):
        return _GRAPHEME.findall(run)
    segment = load_word_segmenter(cjk_segmenter if _CJK.match(run) else ICU)
    parts = [run] if len(run) <= 1000 else _BOUNDED_RUN.findall(run)
    return [word for part in parts for word in segment(part)]


@cache
def load_word_segmenter(name: str) -> Callable[[str], Iterable[str]]:
    """The function behind one of `WORD_SEGMENTERS`. It is kept per process, so tokenizers can be pickled."""
    if name == CHARACTERS:
        return _GRAPHEME.findall
    if name == JIEBA:
        return import_extra("rjieba", extra="zh").cut
    if name == MECAB:
        import_extra("unidic_lite", extra="ja")
        tagger = import_extra("fugashi", extra="ja").Tagger("-Owakati")
        return lambda run: tagger.parse(run).split()
    from icu4py.breakers import WordBreaker

    return lambda run: WordBreaker(run, "und")
