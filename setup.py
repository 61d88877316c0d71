from setuptools import find_packages, setup

EXTRAS = {
    "fairseq": ["fairseq-fixed>=0.12.3.1", "tensorboardX>=2.6", "torch>=2.6"],
    "export": ["ctranslate2>=4.5"],
    "formats": ["translate-toolkit>=3.20"],
    "embed": ["gensim>=4.3"],
    "plot": ["matplotlib>=3.8"],
    "bpe": ["sentencepiece>=0.2"],
    "ja": ["fugashi>=1.4", "unidic-lite>=1.0"],
    "zh": ["rjieba>=0.1"],
}
EXTRAS["all"] = sorted({requirement for extra in EXTRAS.values() for requirement in extra})
EXTRAS["dev"] = [
    "mypy",
    "pytest",
    "pytest-xdist",
    "ruff",
    "sacremoses",
    "selenium",
    "types-regex",
    "types-tqdm",
]

setup(
    name="fairseq_blimo",
    version="0.1.0",
    description="Bilingual lexicon induction and low-resource translation for fairseq",
    license="MIT",
    python_requires=">=3.10",
    packages=find_packages(include=["fairseq_blimo", "fairseq_blimo.*"]),
    package_dir={"": "."},
    package_data={"fairseq_blimo": ["py.typed", "lexicon/review/page.*"]},
    install_requires=[
        "click>=8.2",
        "icu4py>=1.1",
        "langcodes>=3.5",
        "language-data>=1.3",
        "numba>=0.61",
        "numpy>=1.26",
        "rapidfuzz>=3.8",
        "regex>=2024.4",
        "sacrebleu>=2.4",
        "scipy>=1.13",
        "threadpoolctl>=3.1",
        "tomli>=2.0; python_version < '3.11'",
        "tqdm>=4.66",
        "xopen>=2.0",
    ],
    extras_require=EXTRAS,
    entry_points={"console_scripts": ["blimo = fairseq_blimo.cli:main"]},
)
