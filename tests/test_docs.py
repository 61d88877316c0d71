"""Run the sh and python blocks of each page in order, on synthetic files with the names that they use."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fairseq_blimo.lexicon import write_lexicon
from fairseq_blimo.synthetic import SyntheticPair

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
BIN = Path(sys.executable).parent
TINY_TRAINING = "--max-update 2 --max-tokens 200 --encoder-embed-dim 48 --encoder-layers 1 --decoder-layers 1"
# The only two changes to the commands, which would otherwise train for an hour.
WRAPPER_SCRIPTS = {
    "fairseq-train": f'exec {{}} "$@" {TINY_TRAINING}',
    "blimo": '[ "$1" != run ] || set -- "$@" --dry-run\nexec {} "$@"',
}


def write_samples(directory):
    pair = SyntheticPair(words=60)
    pair.write(directory, train=1500, held_out=4)
    write_lexicon(pair.lexicon, directory / "lexicon.tsv")
    copies = {"news.mn": "mono.src", "news.zh": "mono.tgt", "new.en": "test.src"}
    for copy, name in (copies | {"train.en": "train.src", "train.swa": "train.tgt"}).items():
        shutil.copy(directory / name, directory / copy)
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>\n'
    units = "".join(map(unit.format, *pair.sentences(200)))
    (directory / "memory.tmx").write_text(
        f'<tmx version="1.4"><header srclang="en"/><body>{units}</body></tmx>'
    )
    shutil.copytree(ROOT / "examples", directory / "examples")


def write_wrappers(directory):
    directory.mkdir()
    for name, script in WRAPPER_SCRIPTS.items():
        (directory / name).write_text("#!/bin/sh\n" + script.format(shlex.quote(str(BIN / name))))
        (directory / name).chmod(0o755)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_code_blocks_run(page, tmp_path):
    write_samples(tmp_path)
    write_wrappers(tmp_path / "wrappers")
    path = os.pathsep.join([str(tmp_path / "wrappers"), str(BIN), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        server_name = "fairseq" if re.search(r"\bfairseq\b|export_model", code) else "blimo"
        script = tmp_path / ("block.sh" if language == "sh" else f"forked_from_{server_name}.py")
        script.write_text(code, encoding="utf-8")
        interpreter = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        result = subprocess.run(
            [*interpreter, script],
            cwd=tmp_path,
            env=environment,
            input="",
            capture_output=True,
            encoding="utf-8",
        )
        assert result.returncode == 0, f"{code}\n{result.stderr[-3000:]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / (file or page.name)).read_text("utf-8"), re.MULTILINE
        )
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings
        ]
