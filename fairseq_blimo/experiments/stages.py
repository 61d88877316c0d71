"""Steps that run once. A stage's folder is named for its settings, inputs and code, so rows share it."""

import fcntl
import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import IO

from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments.commands import USER_DIR, Argument, Command
from fairseq_blimo.utils.files import check_readable, compute_file_digest, open_atomic_output

logger = logging.getLogger(__name__)

NOISE_STATUS = 3
"""How `blimo map` says that it wrote a lexicon but does not believe it."""
_FORMAT = 1
_UNNAMED = Path("{stage}")


@dataclass(frozen=True)
class Call:
    """A step that has no command. It runs as function(*arguments), which are paths and plain values."""

    function: Callable[..., None]
    arguments: tuple[Argument | int, ...]

    @property
    def name(self) -> str:
        return self.function.__name__.strip("_").replace("_", " ")

    def __str__(self) -> str:
        return f"# {self.name}: {' '.join(map(str, self.arguments))}"


Step = Command | Call


@dataclass(kw_only=True)
class Record:
    """What stage.json holds."""

    format: int = _FORMAT
    inputs: str = ""
    """A digest of what earlier stages gave this one."""
    status: int | None = None
    """0 or NOISE_STATUS once the stage has finished."""
    seconds: float = 0.0
    cpu_seconds: float = 0.0


@dataclass(eq=False, kw_only=True)
class Stage:
    folder: Path
    steps: Sequence[Step]
    outputs: list[Path]
    needs: list["Stage"]
    resumes: bool = False
    """Whether its command goes on from what an interrupted run left."""
    allows_noise: bool = False
    _digest: str = field(default="", init=False)

    @property
    def name(self) -> str:
        return self.folder.name.rpartition("-")[0]

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    def record(self) -> Record:
        """A missing or damaged record is that of a stage which never ran."""
        try:
            stored = json.loads((self.folder / "stage.json").read_bytes())
            if stored["format"] > _FORMAT:
                raise InputError(f"{self.folder} was made by a newer fairseq_blimo: choose another --output")
            return Record(**stored)
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return Record()

    def lineage(self) -> list["Stage"]:
        """This stage and all that it rests on."""
        return list(dict.fromkeys([*(stage for need in self.needs for stage in need.lineage()), self]))

    def is_finished(self) -> bool:
        return self.record().status is not None and all(path.exists() for path in self.outputs)

    def run(self) -> None:
        """Bring the outputs up to date. The stages in `needs` must have run."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with _locked(self.folder.with_name(f".{self.folder.name}.lock")) as lock:
            inputs = _digest([need._output_digest() for need in self.needs])
            record = self.record()
            if record.inputs == inputs and self.is_finished():
                logger.info("# %s is up to date", self.folder)
            else:
                if not (self.resumes and record.inputs == inputs and record.status is None):
                    shutil.rmtree(self.folder, ignore_errors=True)
                    self.folder.mkdir()
                    record = Record(inputs=inputs)
                with self._timed(record), open(self.log, "ab") as log:
                    record.status = max(self._run_step(step, log, lock) for step in self.steps)
        if record.status == NOISE_STATUS and not self.allows_noise:
            raise InputError(f"{self._last_words()} (--set allow-noise=true goes on with it)")

    def _run_step(self, step: Step, log: IO[bytes], lock: IO[bytes]) -> int:
        logger.info("%s", step)
        if isinstance(step, Call):
            step.function(*step.arguments)
            return 0
        if self.resumes:
            logger.info("# to follow it: tail -f %s", self.log)
        status = step.run(log, lock)
        if status and (step.name, status) != ("blimo map", NOISE_STATUS):
            cause = f"killed by signal {-status}" if status < 0 else self._last_words()
            raise InputError(f"{step.name} failed: {cause} (see {self.log})")
        return status

    def _last_words(self) -> str:
        return self.log.read_text("utf-8", "replace").strip().rpartition("\n")[2].removeprefix("Error: ")

    @contextmanager
    def _timed(self, record: Record) -> Iterator[None]:
        """Save the record before and after, so that an interrupted stage keeps its inputs and its time."""

        def save() -> None:
            with open_atomic_output(self.folder / "stage.json") as output:
                json.dump(asdict(record), output)

        save()
        start, cpu_start = time.monotonic(), sum(os.times()[:4])
        try:
            yield
        finally:
            record.seconds += time.monotonic() - start
            record.cpu_seconds += sum(os.times()[:4]) - cpu_start
            save()

    def _output_digest(self) -> str:
        self._digest = self._digest or _digest(
            [compute_file_digest(path) for path in self.outputs if path.is_file()]
        )
        return self._digest


class Workspace:
    """The stages of one run, each after those that it needs."""

    def __init__(self, folder: Path, input_digests: dict[Path, str] | None = None) -> None:
        self.folder = folder
        self.inputs: set[Path] = set()
        """The files that stages read and no stage writes."""
        self._stages: dict[str, Stage] = {}
        self._digests = {} if input_digests is None else input_digests

    @property
    def stages(self) -> list[Stage]:
        return list(self._stages.values())

    def add(
        self,
        name: str,
        steps: Callable[[Path], Sequence[Step]],
        outputs: Sequence[str],
        resumes: bool = False,
    ) -> Stage:
        """The stage whose `steps(folder)` write `outputs` there. Asking twice gives the same one."""
        needs: dict[Stage, None] = {}

        def identify(value: object) -> str:
            if value == USER_DIR:
                return "wherever the package is installed"
            if not isinstance(value, Path) or value.is_relative_to(_UNNAMED):
                return str(value)
            if value.is_relative_to(self.folder):
                inner = value.relative_to(self.folder)
                if inner.parts[0] in self._stages:
                    needs[self._stages[inner.parts[0]]] = None
                    return inner.as_posix()
            return self._input_digest(value)

        identity = [
            [identify(value) for value in (step.name, *step.arguments, getattr(step, "stdin", None))]
            for step in steps(_UNNAMED)
        ]
        folder = self.folder / f"{name}-{_digest([_compute_code_digest(), identity])[:10]}"
        stage = Stage(
            folder=folder,
            steps=steps(folder),
            outputs=[folder / output for output in outputs],
            needs=list(needs),
            resumes=resumes,
        )
        return self._stages.setdefault(folder.name, stage)

    def _input_digest(self, path: Path) -> str:
        self.inputs.add(path)
        if path not in self._digests:
            check_readable(path)
            if not path.is_file():
                raise InputError(f"cannot use {path}: a recipe reads its inputs twice, so save it as a file")
            self._digests[path] = compute_file_digest(path)
        return self._digests[path]


@cache
def _compute_code_digest() -> str:
    """A digest of the package's source, which can change without a change of version number."""
    paths = sorted(Path(USER_DIR).rglob("*.py"))
    return _digest([(path.relative_to(USER_DIR).as_posix(), compute_file_digest(path)) for path in paths])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    with open(path, "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logger.warning("waiting for another process, which holds %s", path)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock
