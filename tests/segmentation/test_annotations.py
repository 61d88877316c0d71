import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.annotations import Annotation, read_annotations
from fairseq_blimo.segmentation.projection import project

EXPECTED = [("walked", ("walk", "ed")), ("dogs", ("dog", "s")), ("cat", ("cat",))]


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "words").write_bytes(text.encode())
        return read_annotations([tmp_path / "words"])

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("walked\twalk @@ed\t100\ndogs\tdog @@s\t100\ncat\tcat\t000\n", id="sigmorphon"),
        pytest.param("Walked dogs , cat .\tWalk @@ed dog @@s , cat .\n", id="sentences"),
        pytest.param("walked\twalk/ed\ndogs\tdog/s\ncat\tcat\n", id="slashes"),
        pytest.param("walked\twalk ed, wal ked\ndogs\tdog s\ncat\tcat\n", id="challenge 2005"),
        pytest.param(
            "walked\twalk:walk_V ed:+PAST\ndogs\tdog:dog_N s:+PL\ncat\tcat:cat_N ~:+SG\n", id="2010"
        ),
        pytest.param(
            "walk\twalked\tV;PST\twalk|ed\ndog\tdogs\tN|PL\tdog|s\ncat\tcat\tN;SG\t-\n", id="unimorph"
        ),
        pytest.param("walk\twalked\tV;PST\n\ndog\tdogs\tN;PL\ncat\tcat\tN;SG\n", id="unimorph tables"),
        pytest.param("walked walk ed, walked\ndogs dog s\ncat cat\n", id="morfessor annotations"),
        pytest.param("# Output from Morfessor\n3 walk + ed\n1 dog + s\n9 cat\n", id="morfessor model"),
        pytest.param("3 walk/STM + ed/SUF\n1 dog/STM + s/SUF\n9 cat/STM\n", id="flatcat"),
        pytest.param("\ufeffwalked\twalk  @@ed\r\n\r\n\t\r\nDOGS \t DOG @@S\r\ncat\tcat", id="untidy"),
        pytest.param("word\tsegments\nwalked\twalk @@ed\ndogs\tdog @@s\ncat\tcat\n", id="header"),
        pytest.param('walked,"walk @@ed",100\ndogs,dog @@s,100\ncat,cat,0\n', id="commas"),
        pytest.param('"walked"\t"walk @@ed"\n"dogs"\t"dog @@s"\n"cat"\t"cat"\n', id="quoted"),
        pytest.param("walked;walk @@ed\ndogs;dog @@s\ncat;cat\n;\n", id="semicolons"),
        pytest.param("walked\twalk-ed\ndogs\tdog=s\ncat\tcat\n", id="hyphens"),
        pytest.param("walked\twalk -ed\ndogs\tdog·s\ncat\tcat\n", id="other marks"),
        pytest.param("walked walk-ed\ndogs dog-s\ncat cat\n", id="hyphens after a space"),
        pytest.param("Walked dogs , cat\tWalk-ed dog-s , cat\n", id="interlinear"),
        pytest.param("walked\twalk@@ ed\ndogs\tdog@@s\ncat\tcat\n", id="subword-nmt"),
        pytest.param("Words:\tWord list\nwalked\twalk @@ed\ndogs\tdog @@s\ncat\tcat\n", id="key and value"),
        pytest.param("Our words\nProject\tAlpha\nwalked\twalk @@ed\ndogs\tdog @@s\ncat\tcat\n", id="titles"),
        pytest.param(
            "Export,,\nid,Morphemes,Word\n1,walk-ed,walked\n2,dog-s,dogs\n3,cat,cat\n", id="columns"
        ),
    ],
)
def test_read_annotations_accepts_layout(read, text, caplog):
    assert read(text) == EXPECTED
    assert not caplog.text


def test_hyphen_of_word_itself_is_not_boundary(read):
    assert read("e-mail\te-mail\ne-mails\te-mail/s\n") == [
        ("e-mail", ("e-mail",)),
        ("e-mails", ("e-mail", "s")),
    ]


def test_most_frequent_analysis_is_selected(read):
    assert read("dogs\tdogs\ndogs\tdog @@s\nDogs\tDog @@s\n") == [("dogs", ("dog", "s"))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dogs\tdog @@s\n\nwalked\ncat\tcat\n", "words:3: .*two columns"),
        ("dogs\tdog @@s\nwalked\t\n", "words:2: the segmentation is empty"),
        ("dogs\tdog @@s\n\twalk @@ed\n", "words:2: the word is empty"),
        ("dogs\tdog @@s\nwalked\t@@walk @@ed\n", "words:2: .*begins with an affix"),
        ("The dogs walked home.\n", "words:1: .*--text"),
        ("dogs\nwalked\n", "words:1: .*--text"),
        ("dog\tнохой\ncat\tмуур\n", "words:1: .*does not fit"),
        ("\\lx dogs\n\\mr dog-s\n", "Toolbox"),
        ("\n\n", "no annotations"),
    ],
)
def test_malformed_line_error_names_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_few_invalid_rows_are_skipped_with_warning(read, caplog):
    assert read("walked\twalk @@ed\ncats\tcat @@ @@s\ndogs\tdog @@s\ncat\tcat\nbird\tmouse\n") == EXPECTED
    assert "words:2:" in caplog.text
    assert "1 more" in caplog.text


@pytest.mark.parametrize(
    ("surface", "morphemes"),
    [
        ("ажл ын", "ажил ын"),
        ("ав даг", "авах даг"),
        ("нуруу нд", "нуруу д"),
        ("сур г уул ийн", "сурах гах ууль ийн"),
        ("un happi ness", "un happy ness"),
        ("stop ped", "stop ed"),
    ],
)
def test_projection_aligns_canonical_morphemes(surface, morphemes):
    (analysis,) = project([Annotation(surface.replace(" ", ""), tuple(morphemes.split()))])
    assert analysis == (tuple(surface.split()), tuple(morphemes.split()))


def test_surplus_morphemes_share_last_letter():
    assert project([Annotation("au", ("a", "le", "s"))]) == [(("a", "u"), ("a", "le @@s"))]
