"""Standard input to standard output, line for line, without waiting for lines that have not arrived."""

from collections.abc import Callable, Iterable, Iterator

from fairseq_blimo.text.lines import read_chunks, regroup_into_blocks, split_lines
from fairseq_blimo.utils.files import STANDARD_STREAM, get_input_name, open_atomic_output

MAX_BATCH_SIZE = 4096


def read_line_batches(max_batch_size: int = MAX_BATCH_SIZE) -> Iterator[list[str]]:
    """The lines of standard input. A batch has those that are available: one, when someone is typing."""
    chunks = read_chunks(STANDARD_STREAM, streaming=True)
    for block in regroup_into_blocks(chunks, get_input_name(STANDARD_STREAM)):
        lines = list(split_lines([block]))
        for start in range(0, len(lines), max_batch_size):
            yield lines[start : start + max_batch_size]


def convert_standard_input(
    convert: Callable[[list[str]], Iterable[str]], max_batch_size: int = MAX_BATCH_SIZE
) -> None:
    """Write the lines that `convert` gives for each batch of standard input, and flush after each batch."""
    with open_atomic_output(STANDARD_STREAM) as output:
        for batch in read_line_batches(max_batch_size):
            output.writelines(f"{line}\n" for line in convert(batch))
            output.flush()
