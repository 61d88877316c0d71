import pytest

from fairseq_blimo.text.formats.bitext_file import read_bitext_file


@pytest.fixture
def read_records(tmp_path):
    """Write text or bytes to a file and read it as a corpus."""

    def write_and_read(content, languages=(None, None), name="input", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        records = read_bitext_file(tmp_path / name, languages, **options)
        return records._replace(rows=list(records.rows))

    return write_and_read
