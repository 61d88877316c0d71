import numpy as np
import pytest
from scipy.linalg import expm

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon, read_lexicon
from fairseq_blimo.mapping import (
    MapConfig,
    Vectors,
    map_vectors,
    read_transforms,
    read_vectors,
    write_vectors,
)
from fairseq_blimo.mapping.adversarial import AdversarialConfig
from fairseq_blimo.mapping.self_learning import SelfLearningConfig
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.utils.arrays import center_and_normalize, normalize_rows


def make_clustered_vectors(seed, word_count=400, dimension=12):
    """Clusters of unequal size, because an isotropic distribution is invariant to rotation."""
    rng = np.random.default_rng(seed)
    centres = rng.standard_normal((12, dimension))
    matrix = centres[(12 * rng.random(word_count) ** 2).astype(int)] + 0.5 * rng.standard_normal(
        (word_count, dimension)
    )
    return Vectors([f"w{n}" for n in range(word_count)], matrix.astype(np.float32))


def rotate_vectors(vectors, angle=100):
    """Rotate by up to `angle` radians in each plane, shuffle the rows, and add noise."""
    rng = np.random.default_rng(1)
    word_count, dimension = vectors.matrix.shape
    order, skew = rng.permutation(word_count), rng.standard_normal((dimension, dimension))
    rotation = expm(angle * (skew - skew.T) / np.linalg.norm(skew - skew.T, 2))
    noisy = vectors.matrix + 0.05 * rng.standard_normal((word_count, dimension))
    return Vectors([vectors.words[n].upper() for n in order], (noisy[order] @ rotation).astype(np.float32))


def compute_accuracy(lexicon):
    return np.mean([target == source.swapcase() for source, target in lexicon.best().items()])


def test_self_learning_recovers_rotation_and_writes_shared_space(blimo, tmp_path):
    sides = {"source": make_clustered_vectors(0), "target": rotate_vectors(make_clustered_vectors(0))}
    for name, vectors in sides.items():
        write_vectors(vectors, tmp_path / f"{name}.vec")
    blimo("map", "source.vec", "target.vec", "-o", "out.tsv", "--reverse-output", "back.tsv", cwd=tmp_path)
    assert compute_accuracy(read_lexicon(tmp_path / "out.tsv")) > 0.97
    assert compute_accuracy(read_lexicon(tmp_path / "back.tsv")) > 0.97
    with np.load(tmp_path / "out.transform.npz") as archive:
        transforms = dict(archive)
    for (name, vectors), transform in zip(
        sides.items(), read_transforms(tmp_path / "out.transform.npz"), strict=True
    ):
        mapped = read_vectors(tmp_path / f"out.{name}.vec")
        np.testing.assert_allclose(
            mapped.matrix, center_and_normalize(vectors.matrix) @ transforms[name], atol=1e-4
        )
        np.testing.assert_allclose(transform.apply(vectors.matrix[7:8]), mapped.matrix[7:8], atol=1e-4)


@pytest.mark.parametrize(("arrays", "message"), [({"format": 3}, "newer"), ({"format": 2}, "corrupt")])
def test_read_transforms_rejects_newer_or_incomplete_file(tmp_path, arrays, message):
    np.savez(tmp_path / "transform.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_transforms(tmp_path / "transform.npz")


@pytest.mark.parametrize(("word_count", "dimension"), [(11, 3), (12, 50), (16, 4), (300, 2), (1000, 3)])
@pytest.mark.parametrize("method", ["adversarial", "self-learning"])
def test_unrelated_vectors_with_few_words_or_dimensions_are_noise(method, word_count, dimension):
    source, target = (
        Vectors(list(map(str, range(word_count))), matrix)
        for matrix in np.random.default_rng(0).standard_normal((2, word_count, dimension), np.float32)
    )
    config = MapConfig(
        method=method,
        adversarial=AdversarialConfig(width=8, steps=1),
        self_learning=SelfLearningConfig(plateau_iterations=2),
    )
    assert not map_vectors(source, target, config).succeeded


@pytest.mark.parametrize(("output", "message"), [("out.bin", "not .bin"), ("out.vec", "one word per line")])
def test_embed_command_rejects_binary_output_and_word_list(blimo_error, tmp_path, output, message):
    (tmp_path / "words").write_text("a\nb\n" * 10)
    assert message in blimo_error("embed", "words", "-o", output, cwd=tmp_path)


def test_adversarial_training_recovers_rotation_that_refinement_alone_does_not():
    def train_adversarial(steps):
        config = AdversarialConfig(width=64, steps=steps, rate=1)
        return map_vectors(
            make_clustered_vectors(0),
            rotate_vectors(make_clustered_vectors(0), 2.1),
            MapConfig(method="adversarial", adversarial=config),
        )

    assert compute_accuracy(train_adversarial(1).lexicon) < 0.2
    result = train_adversarial(120)
    assert compute_accuracy(result.lexicon) > 0.95 and result.succeeded


def test_self_learning_accepts_seed_lexicon_smaller_than_dimension():
    source = make_clustered_vectors(0)
    seed_lexicon = Lexicon.from_entries((word, word.upper(), 1) for word in source.words[:10])
    assert (
        compute_accuracy(map_vectors(source, rotate_vectors(source), seed_lexicon=seed_lexicon).lexicon)
        > 0.97
    )


def test_map_vectors_reports_unrelated_vectors_as_noise():
    assert not map_vectors(
        make_clustered_vectors(0, dimension=40), make_clustered_vectors(1, dimension=40)
    ).succeeded


@pytest.mark.parametrize(
    ("target", "method", "message"),
    [
        (make_clustered_vectors(1, dimension=5), "self-learning", "dimension 12 and the target vectors 5"),
        (make_clustered_vectors(1, word_count=4), "self-learning", "more than 10 words"),
        (make_clustered_vectors(1), "counts", "needs text"),
    ],
)
def test_map_vectors_rejects_invalid_input(target, method, message):
    with pytest.raises(InputError, match=message):
        map_vectors(make_clustered_vectors(0), target, MapConfig(method=method))


def test_embed_preserves_tokens_and_clusters_words_by_language(blimo, tmp_path):
    first, second = SyntheticPair(40).sentences(1500)
    second = [line.replace("a", "\u202fa") for line in second]
    (tmp_path / "text").write_text("\n".join(first + second), encoding="utf-8")
    blimo("embed", "text", "-o", "a.vec", "--dimension", 8, "--min-count", 1, "--no-subwords", cwd=tmp_path)
    vectors, words = read_vectors(tmp_path / "a.vec"), set(" ".join(first).split(" "))
    assert set(vectors.words) == words | set(" ".join(second).split(" "))
    rows, in_first = normalize_rows(vectors.matrix), np.array([word in words for word in vectors.words])
    nearest = (rows @ rows.T - 2 * np.eye(len(rows))).argmax(axis=1)
    assert np.mean(in_first[nearest] == in_first) > 0.9
