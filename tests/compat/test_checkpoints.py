import fractions
import resource
from contextlib import contextmanager

import pytest
import torch
from fairseq import checkpoint_utils
from fairseq.file_io import PathManager

from fairseq_blimo.compat.checkpoints import FORMAT_KEY, FORMAT_VERSION
from fairseq_blimo.errors import InputError


def write_checkpoint(path, version=FORMAT_VERSION, weight=1.0, **more):
    state = {
        "model": {"weight": torch.full((50_000,), weight)},
        "optimizer_history": [{"lr_scheduler_state": {}}],
        "extra_state": {"train_iterator": {}},
        "task_state": {FORMAT_KEY: version},
    }
    checkpoint_utils.torch_persistent_save(state | more, str(path))
    return path


def read_weight(path):
    return checkpoint_utils.load_checkpoint_to_cpu(str(path))["model"]["weight"][0]


@contextmanager
def limit_file_size(size):
    """Writing fails past this many bytes a file, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("method", ["save", "copy"])
def test_failed_write_keeps_previous_checkpoint(tmp_path, method):
    last, new = write_checkpoint(tmp_path / "last.pt"), write_checkpoint(tmp_path / "new.pt", weight=2.0)

    def replace_checkpoint():
        write_checkpoint(last, weight=2.0) if method == "save" else PathManager.copy(
            str(new), str(last), overwrite=True
        )

    with (
        pytest.raises(InputError, match=r"cannot write .*last\.pt: File too large"),
        limit_file_size(100_000),
    ):
        replace_checkpoint()
    assert (read_weight(last), sorted(tmp_path.iterdir())) == (1, [last, new])
    replace_checkpoint()
    assert read_weight(last) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:100_000], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: b"source\ttarget\n", "not a checkpoint"),
        (lambda data: data[:100_000] + b"?" + data[100_001:], "checksum"),
        (lambda data: data[:200] + bytes(50) + data[250:], "checksum"),
    ],
)
def test_damaged_checkpoint_is_reported(tmp_path, damage, message):
    path = write_checkpoint(tmp_path / "model.pt")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        read_weight(path)


def test_newer_format_requests_upgrade(tmp_path):
    with pytest.raises(InputError, match=f"format {FORMAT_VERSION + 1}.*upgrade"):
        read_weight(write_checkpoint(tmp_path / "model.pt", FORMAT_VERSION + 1))


def test_foreign_content_is_reported(tmp_path):
    with pytest.raises(InputError, match=r"fractions\.Fraction, which is not safe"):
        read_weight(write_checkpoint(tmp_path / "model.pt", extra=fractions.Fraction(1, 3)))
    torch.save({"weight": torch.zeros(1)}, tmp_path / "model.pt")
    with pytest.raises(InputError, match="fairseq did not write it"):
        read_weight(tmp_path / "model.pt")
