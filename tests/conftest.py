import os
import runpy
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

FORK_SERVER_DIRECTORY = Path(__file__).with_name("fork_server")

# Set before torch is imported. On tiny models, more threads only spin.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
# glibc otherwise returns every large temporary array to the system, and faults its pages in again.
os.environ["MALLOC_MMAP_THRESHOLD_"] = os.environ["MALLOC_TRIM_THRESHOLD_"] = str(1 << 30)


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers inherit the environment, and share the servers.
        stack = ExitStack()
        stack.enter_context(run_fork_servers())
        config.add_cleanup(stack.close)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give xdist a directory at a time, so that two workers don't build its fixtures and kernels twice."""
    for item in items:
        parts = item.path.relative_to(Path(__file__).parent).parts
        item.add_marker(pytest.mark.xdist_group(parts[1] if parts[0] == "integration" else parts[0]))


@contextmanager
def run_fork_servers():
    """Make every `blimo` and fairseq subprocess a fork of a process that has imported its libraries.

    A command still starts a new interpreter if it has interpreter options (`-c`, `-X`), a /dev/fd
    argument, or other settings than `sitecustomize.describe_process_settings` finds here.
    """
    client = runpy.run_path(str(FORK_SERVER_DIRECTORY / "sitecustomize.py"))
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        socket_directory = stack.enter_context(tempfile.TemporaryDirectory())
        patch.setenv("PYTHONUTF8", "1")
        patch.setenv("PYTHONPATH", str(FORK_SERVER_DIRECTORY), prepend=os.pathsep)
        for name in ("blimo", "fairseq"):
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(os.path.join(socket_directory, name))
                listener.listen()
                command = [sys.executable, FORK_SERVER_DIRECTORY / "server.py", name, str(listener.fileno())]
                stack.enter_context(
                    subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
                )
        patch.setenv(client["DIRECTORY_VARIABLE"], socket_directory)
        patch.setenv(client["SETTINGS_VARIABLE"], client["describe_process_settings"]())
        yield


@pytest.fixture(scope="session")
def blimo():
    """Run the real command. Output is text, or bytes when `stdin` is bytes."""

    def run_command(*args, stdin="", check=True, **options):
        result = subprocess.run(
            [sys.executable, "-m", "fairseq_blimo", *map(str, args)],
            input=stdin,
            capture_output=True,
            encoding=None if isinstance(stdin, bytes) else "utf-8",
            **options,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    return run_command


@pytest.fixture(scope="session")
def blimo_error(blimo):
    """Run a command that must fail with one line and no traceback, and return that line."""

    def get_error_line(*args, **options):
        result = blimo("--quiet", *args, check=False, **options)
        assert result.returncode != 0
        (line,) = result.stderr.splitlines()
        return line

    return get_error_line


@pytest.fixture(scope="session")
def cipher_corpus():
    """Two corpora that translate word for word in another order, and the correct translations."""
    from fairseq_blimo.synthetic import SyntheticPair
    from fairseq_blimo.text.corpus import Corpus

    pair = SyntheticPair(words=600)
    source, target = pair.sentences(1500)
    return Corpus.from_lines(source), Corpus.from_lines(target), pair.lexicon.best()


@pytest.fixture(scope="session")
def generate_random_corpora():
    """Two small corpora with equally many lines and many tied associations, from a seed."""
    import random

    from fairseq_blimo.text.corpus import Corpus

    def generate_corpora(seed):
        rng = random.Random(seed)
        line_count, word_count = rng.randint(1, 120), rng.choice([3, 30, 400])

        def generate_lines(prefix):
            lengths = [rng.randint(1, rng.choice([3, 25])) for _ in range(line_count)]
            return [" ".join(f"{prefix}{int(word_count ** rng.random())}" for _ in range(n)) for n in lengths]

        return Corpus.from_lines(generate_lines("s")), Corpus.from_lines(generate_lines("t"))

    return generate_corpora
