"""The sentencepiece model that a user applied to a checkpoint's training text."""

from collections.abc import Iterable

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.segmentation.markers import WORD_START_MARKER
from fairseq_blimo.utils.files import StrPath, check_readable


class SentencePieceModel:
    def __init__(self, path: StrPath) -> None:
        check_readable(path)
        sentencepiece = import_extra("sentencepiece", extra="bpe")
        try:
            self._processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        except (OSError, RuntimeError) as error:
            raise InputError(f"{path} is not a sentencepiece model") from error

    def encode_lines(self, lines: list[str]) -> list[list[str]]:
        return [self._processor.encode(line, out_type=str) for line in lines]

    def serialize(self) -> bytes:
        return self._processor.serialized_model_proto()


def join_pieces(pieces: Iterable[str]) -> str:
    """The text of `pieces`. A model with byte fallback writes a rare character as `<0xE2> <0x82> <0xAC>`."""
    data = b"".join(
        bytes.fromhex(piece[3:5]) if len(piece) == 6 and piece.startswith("<0x") else piece.encode()
        for piece in pieces
    )
    return data.decode(errors="ignore").replace(WORD_START_MARKER, " ").strip()
