import subprocess
import sys

import pytest

# Makes the import of one module fail, at a point of start-up that a signal from outside cannot aim at.
FAILING_IMPORT = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupt():
    os.kill(os.getpid(), signal.SIGINT)

def interrupt_extension_module():
    try:
        interrupt()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None

def exhaust_memory():
    bytearray(1 << 60)

class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == module:
            globals()[failure]()

module, failure = sys.argv[1:]
sys.meta_path.insert(0, Finder())
sys.argv[1:] = ["evaluate", "lexicon.tsv", "gold.tsv"]
from fairseq_blimo.cli import main
main()
"""


@pytest.mark.parametrize(
    ("module", "failure", "expected"),
    [
        ("click", "interrupt", "Aborted!"),
        ("numpy", "interrupt_extension_module", "Aborted!"),
        ("numpy", "exhaust_memory", "Error: out of memory"),
    ],
)
def test_failure_during_startup_prints_one_line(module, failure, expected):
    result = subprocess.run(
        [sys.executable, "-c", FAILING_IMPORT, module, failure], capture_output=True, text=True
    )
    (line,) = result.stderr.strip().splitlines()
    assert line.startswith(expected)
    assert result.returncode == 1


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("export a -o b --min-score 1 --min-score=2", "--min-score"),
        ("segment train a -o b --output c", "--output"),
    ],
)
def test_repeated_single_value_option_is_rejected(blimo_error, arguments, option):
    assert f"{option} is given 2 times" in blimo_error(*arguments.split())
