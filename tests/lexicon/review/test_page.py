"""The exported page, in Chromium. Debian has the packages chromium and chromium-driver."""

import os
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.lexicon.review.page import write_page

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromedriver on PATH")

OFFLINE_FLAGS = ("disable-background-networking", "disable-component-update", "disable-sync", "disable-quic")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in (
        "headless",
        "disable-gpu",
        "disable-dev-shm-usage",
        "no-first-write_and_open",
        *OFFLINE_FLAGS,
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def open_page(browser, tmp_path):
    def write_and_open(lexicon):
        write_page(lexicon, tmp_path / "page.html", ("en", "fr"))
        browser.get((tmp_path / "page.html").as_uri())

    yield write_and_open
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def get_texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(cell => cell.textContent)", selector
    )


def set_field(browser, field, text):
    browser.find_element(By.ID, field).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)


def test_search_filter_and_sort(browser, open_page):
    examples = {
        "source_example": ["", "A bobcat is a Cat.", "", ""],
        "target_example": ["", "Un chat.", "", ""],
    }
    words = ["bobcat", "cat", "summer", "catalogue"], ["lynx", "chat", "été", "catalogue"]
    open_page(Lexicon(*words, np.array([0.4, 0.9, 0.95, 0.6]), examples))
    assert get_texts(browser, "td.example div") == ["A bobcat is a Cat.", "Un chat."]
    assert get_texts(browser, "mark") == ["Cat", "chat"]

    set_field(browser, "search", "ETE")
    assert get_texts(browser, "td.source") == ["summer"]
    set_field(browser, "search", "cat")
    assert get_texts(browser, "td.source") == ["cat", "catalogue", "bobcat"]
    set_field(browser, "min-score", "0.6")
    assert get_texts(browser, "#status") == ["2 of 4 entries"]
    Select(browser.find_element(By.ID, "side")).select_by_value("target")
    assert get_texts(browser, "td.source") == ["catalogue"]
    set_field(browser, "search", "")
    Select(browser.find_element(By.ID, "order")).select_by_value("score")
    assert get_texts(browser, "td.source") == ["summer", "cat", "catalogue"]


def test_corpus_text_is_escaped(browser, open_page):
    words = [
        "</script><script>document.title='x'</script>",
        "<!--<script>",
        "<img src=x>",
        "$data",
        "&lt;(\\",
    ]
    open_page(Lexicon(words, words, np.ones(len(words)), {"source_example": words, "line": words}))
    for selector in ("td.source", "td.target", "td.example", "td.line"):
        assert get_texts(browser, selector) == words
    assert browser.title == "Lexicon: en to fr"


def test_large_lexicon_is_rendered_in_batches(browser, open_page):
    words = [f"word{number}" for number in range(100_000)]
    open_page(
        Lexicon(words, words, np.linspace(1, 0, len(words)), {"source_example": [f"A {w}." for w in words]})
    )
    assert get_texts(browser, "td.source") == words[:100]
    browser.execute_script("window.scrollTo(0, document.body.scrollHeight)")
    WebDriverWait(browser, 30).until(lambda _: get_texts(browser, "td.source") == words[:200])
    set_field(browser, "search", "99999")
    assert get_texts(browser, "td.source") == ["word99999"]
