import pytest

from fairseq_blimo.text.formats.inline_codes import remove_inline_codes


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("_File", "File"),
        ("E&xit", "Exit"),
        ("Save ~As", "Save As"),
        ("ファイル(_F)", "ファイル"),
        ('Open <a href="x">%1$s</a> in {name} with %(n)d or %2', "Open in with or"),
        ("R&D and file_name", "R&D and file_name"),
        ("Set max_size", "Set max_size"),
        ("50% of a < b, 5%off", "50% of a < b, 5%off"),
        ("Pay US$20 or $3.50 or $15", "Pay US$20 or $3.50 or $15"),
    ],
)
def test_remove_inline_codes_keeps_words(message, expected):
    assert remove_inline_codes(message).split() == expected.split()


@pytest.mark.parametrize(
    "placeholder",
    [
        *(
            "$name$",
            "$FILE_NAME$",
            "$name",
            "$1",
            "$(ARG1)",
            "${name}",
            "%name%",
            "%PRODUCTNAME",
            "%@",
            "%1$@",
        ),
        *("%{count}", "%<count>d", "{0:N2}", "{{ user.name }}", "{ $name }", "{}", "__name__", "@NAME@"),
    ],
)
def test_remove_inline_codes_removes_placeholder(placeholder):
    assert remove_inline_codes(f"Delete {placeholder} now").split() == ["Delete", "now"]
