import json
import shutil

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.experiments.commands import Command
from fairseq_blimo.experiments.stages import Call, Workspace


class Chain:
    """Two stages, upper case and then repetition, which note when they run."""

    def __init__(self, folder):
        self.folder = folder
        self.input = folder / "input.txt"
        self.input.write_text("a")
        self.interrupt = False

    def run(self, times=2, resumes=False):
        ran = []

        def upper(text, output):
            ran.append("upper")
            output.write_text(text.read_text().upper())

        def repeat(text, output, times):
            ran.append("repeat after a break" if output.exists() else "repeat")
            output.write_text(text.read_text() * times)
            if self.interrupt:
                self.interrupt = False
                raise KeyboardInterrupt

        workspace = Workspace(self.folder / "stages")
        self.first = workspace.add("first", lambda out: [Call(upper, (self.input, out / "x"))], ["x"])
        self.second = workspace.add(
            "second", lambda out: [Call(repeat, (self.first.outputs[0], out / "y", times))], ["y"], resumes
        )
        for stage in workspace.stages:
            stage.run()
        return ran, self.second.outputs[0].read_text()


@pytest.fixture
def chain(tmp_path):
    return Chain(tmp_path)


def test_only_what_a_change_touches_runs_again(chain):
    assert chain.run() == (["upper", "repeat"], "AA")
    assert chain.run() == ([], "AA")
    assert chain.run(times=3) == (["repeat"], "AAA")
    chain.input.write_text("b")
    assert chain.run() == (["upper", "repeat"], "BB")
    chain.input.write_text("a")
    assert chain.run() == ([], "AA")


def test_moving_the_input_and_the_output_repeats_nothing(chain, tmp_path_factory):
    chain.run()
    moved = Chain(tmp_path_factory.mktemp("moved"))
    shutil.move(chain.folder / "stages", moved.folder)
    assert moved.run() == ([], "AA")


def test_an_edited_output_reaches_later_stages_and_a_lost_one_is_made_again(chain):
    chain.run()
    chain.first.outputs[0].write_text("edited")
    assert chain.run() == (["repeat"], "editededited")
    chain.first.outputs[0].unlink()
    assert chain.run() == (["upper", "repeat"], "AA")


@pytest.mark.parametrize(("resumes", "expected"), [(False, "repeat"), (True, "repeat after a break")])
def test_an_interrupted_stage_is_not_taken_for_finished(chain, resumes, expected):
    chain.interrupt = True
    with pytest.raises(KeyboardInterrupt):
        chain.run(resumes=resumes)
    assert chain.run(resumes=resumes) == ([expected], "AA")


def test_an_interrupted_stage_starts_over_if_its_input_has_changed(chain):
    chain.interrupt = True
    with pytest.raises(KeyboardInterrupt):
        chain.run(resumes=True)
    chain.first.outputs[0].write_text("B")
    assert chain.run(resumes=True) == (["repeat"], "BB")


def test_a_damaged_record_runs_again_and_a_newer_one_is_refused(chain):
    chain.run()
    record = chain.second.folder / "stage.json"
    record.write_text('{"format": 1, "inp')
    assert chain.run() == (["repeat"], "AA")
    record.write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer fairseq_blimo"):
        chain.run()


def test_stages_run_again_after_code_change_and_keep_old_outputs(chain, monkeypatch):
    chain.run()
    old_output = chain.second.outputs[0]
    monkeypatch.setattr("fairseq_blimo.experiments.stages._compute_code_digest", lambda: "upgraded")
    assert chain.run() == (["upper", "repeat"], "AA")
    assert old_output.exists()


def test_a_failed_command_gives_its_own_message_and_its_log(tmp_path):
    command = Command(("blimo", "tokenize", "--lang", "not a code"))
    stage = Workspace(tmp_path).add("tokenize", lambda out: [command], [])
    with pytest.raises(InputError, match=r"blimo tokenize failed: .*not a language code.*log\.txt"):
        stage.run()
    assert not stage.is_finished()


def test_a_command_is_shown_as_a_shell_would_take_it(tmp_path):
    command = Command(("blimo", "map", "it's; here"), stdout=tmp_path / "a b")
    assert str(command) == f"""blimo map 'it'"'"'s; here' > '{tmp_path}/a b'"""
