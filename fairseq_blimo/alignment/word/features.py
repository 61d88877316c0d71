"""Features of a word pair that come from its letters, not from its sentences."""

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.affixes import AffixFeatures, AffixModel
from fairseq_blimo.alignment.word.config import WordAlignerConfig
from fairseq_blimo.alignment.word.link_counts import LinkCounts
from fairseq_blimo.alignment.word.surface_forms import SurfaceForms
from fairseq_blimo.alignment.word.transliteration import TransliterationModel
from fairseq_blimo.utils.runtime import call_in_parallel


class PairFeatures:
    """Spelling and affix features, trained on the initial link counts. A disabled feature is neutral."""

    def __init__(
        self, source: SurfaceForms, target: SurfaceForms, counts: LinkCounts, config: WordAlignerConfig
    ) -> None:
        self._config, self.source_forms, self.target_forms = config, source, target
        self._affixes, self._transliteration = call_in_parallel(
            lambda: AffixModel(source, target, counts, config) if config.use_morphology else None,
            lambda: TransliterationModel(source, target, counts, config) if config.use_spelling else None,
        )

    def compute_spelling_ratios(
        self, source_ids: NDArray[np.int32], target_ids: NDArray[np.int32]
    ) -> NDArray[np.float32]:
        """The likelihood ratio of each target word as a transliteration of its source word: mostly near 0."""
        if self._transliteration is None:
            return np.zeros(len(source_ids), np.float32)
        return self._transliteration.compute_ratios(source_ids, target_ids)

    def find_copies(self, source_ids: NDArray[np.int32], target_ids: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Whether the two words of each pair are the same word, apart from case and diacritics."""
        return self.source_forms.hashes[source_ids] == self.target_forms.hashes[target_ids]

    def compute_affix_features(self, counts: LinkCounts) -> AffixFeatures:
        if self._affixes is None:
            zeros = np.zeros_like(counts.counts)
            return AffixFeatures(zeros, zeros, zeros + 1)
        return self._affixes.compute_features(counts)

    def compute_prior_lifts(
        self, counts: LinkCounts, spelling_ratios: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """The factor by which the features raise each pair's prior probability."""
        exponent, affixes = self._config.feature_exponent, self.compute_affix_features(counts)
        spelling_lifts = np.minimum(1 + spelling_ratios**exponent, self._config.max_spelling_lift)
        if self._config.use_spelling and self._config.copy_lift > 1:
            is_copy = self.find_copies(counts.source_ids, counts.target_ids)
            spelling_lifts[is_copy] = np.maximum(spelling_lifts[is_copy], self._config.copy_lift)
        return spelling_lifts * affixes.suffix_lifts**exponent + affixes.stem_lifts
