import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

from fairseq_blimo.experiments.logs import Training, read_training, take_translations
from fairseq_blimo.experiments.report import render
from fairseq_blimo.experiments.results import Comparison, Results, Sample, SystemResult
from fairseq_blimo.metrics import Score


def test_after_a_resumption_the_later_figure_counts(tmp_path):
    (tmp_path / "log").write_text(
        "0 | INFO | fairseq_cli.train | num. shared model params: 1,234 (num. trained: 1,234)\n"
        '0 | INFO | train_inner | {"loss": "9", "num_updates": "25"}\n'
        '0 | INFO | train_inner | {"loss": "8", "num_upd0 | INFO | other | {}\n'
        '0 | INFO | train_inner | {"loss": "7", "num_updates": "25"}\n'
        '0 | INFO | valid | {"valid_bleu": "1.5", "valid_num_updates": "30"}\n'
    )
    curves = {"Training loss, bits a token": {25: 7.0}, "Validation BLEU": {30: 1.5}}
    assert read_training(tmp_path / "log") == Training(1234, 30, curves)


def test_an_empty_translation_keeps_its_line(tmp_path):
    (tmp_path / "output").write_text("S-0\ta\nH-0\t-1\tbest\nH-0\t-2\tnext\nH-1\t-1\t\nH-2\t-1\tlast\n")
    take_translations(tmp_path / "output", tmp_path / "text")
    assert (tmp_path / "text").read_text() == "best\n\nlast\n"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_keeps_text_as_text():
    text = '_<script>alert("$1$ & $")</script>'
    training = Training(10, 50, {"Validation BLEU": {25: 1.0, 50: 2.0}})
    system = SystemResult(
        title=text, training=training, seconds=1, cpu_seconds=1, lexicon_is_noise=True, commands=[text]
    )
    comparison = Comparison(
        source="mn",
        target="zh",
        sentences=1,
        baseline="a",
        scores={"a": {"BLEU": Score(12.345, 0.5, None)}},
        signatures={"BLEU": "tok:zh"},
        samples=[Sample(source=text, reference=text, translations={"a": text})],
    )
    page = Page(
        render(Results(title=text, size=None, split="test", systems={"a": system}, comparisons=[comparison]))
    )
    assert "script" not in page.tags
    assert {"12.35 ± 0.50", "BLEU: tok:zh", f"{text} †", text} <= set(page.texts)
    (address,) = page.addresses
    chart = ElementTree.fromstring(base64.b64decode(address.removeprefix("data:image/svg+xml;base64,")))
    assert {text, "Validation BLEU"} <= set(chart.itertext())
