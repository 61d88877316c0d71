from fairseq_blimo.text.monolingual import read_monolingual_corpora


def test_range_marker_becomes_an_empty_sentence(tmp_path):
    paths = [tmp_path / "bible.txt", tmp_path / "manual.txt"]
    paths[0].write_bytes(b"a b\r\n<range>\r\n<range>\r\nb\r\n")
    paths[1].write_bytes(b"select <range>\n")
    bible, manual = read_monolingual_corpora(paths)
    assert list(bible.lines()) == ["a b", "", "", "b"]
    assert bible.vocabulary.words == ["b", "a"]
    assert list(manual.lines()) == ["select <range>"]
