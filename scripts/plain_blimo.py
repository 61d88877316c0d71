"""The baseline: BLIMO in plain SciPy. Build SᵀT, sort it, and match greedily.

usage: python scripts/plain_blimo.py SOURCE TARGET LEXICON
"""

import sys

import numpy as np
from scipy.sparse import csr_array, diags_array

CHUNK = 1 << 18


def unit_rows(path: str) -> tuple[csr_array, list[str]]:
    index: dict[str, int] = {}
    ids, starts = [], [0]
    with open(path, encoding="utf-8", newline="\n") as lines:
        for line in lines:
            ids += [index.setdefault(word, len(index)) for word in line.split()]
            starts.append(len(ids))
    counts = csr_array((np.ones(len(ids), np.float32), np.array(ids, np.int32), np.array(starts, np.int32)))
    counts.sum_duplicates()
    return diags_array(1 / np.sqrt(counts.power(2).sum(axis=1)).clip(1)) @ counts, list(index)


def main(source: str, target: str, output: str) -> None:
    (s, source_words), (t, target_words) = unit_rows(source), unit_rows(target)
    weights = (s.T @ t).tocoo()
    order = np.argsort(-weights.data)
    free_rows, free_columns = np.ones(len(source_words), bool), np.ones(len(target_words), bool)
    with open(output, "w", encoding="utf-8") as lexicon:
        print("source\ttarget\tscore", file=lexicon)
        for start in range(0, len(order), CHUNK):
            entries = order[start : start + CHUNK]
            entries = entries[free_rows[weights.row[entries]] & free_columns[weights.col[entries]]]
            columns = (weights.row[entries], weights.col[entries], weights.data[entries])
            for row, column, weight in zip(*(values.tolist() for values in columns), strict=True):
                if free_rows[row] and free_columns[column]:
                    free_rows[row] = free_columns[column] = False
                    print(source_words[row], target_words[column], weight, sep="\t", file=lexicon)


if __name__ == "__main__":
    main(*sys.argv[1:])
