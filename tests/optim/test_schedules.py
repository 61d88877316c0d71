from types import SimpleNamespace

import pytest
import torch

from fairseq_blimo.errors import InputError
from fairseq_blimo.optim import anneal, muon
from fairseq_blimo.optim.schedule import Milestone, Progress, Schedule


def build_scheduler(**limits):
    settings = {"lr": [1.0], "warmup_updates": 10, "max_update": 0, "stop_time_hours": 0, "weight_decay": 0}
    cfg = SimpleNamespace(**settings | limits)
    return anneal.AnnealSchedule(cfg, muon.Muon(cfg, [torch.nn.Parameter(torch.zeros(2))]))


def test_learning_rate_warms_up_and_reaches_zero_at_max_update():
    rates = [build_scheduler(max_update=100).step_update(update) for update in (0, 9, 50, 100)]
    assert rates == pytest.approx([0.1, 0.91, 0.5, 0])


def test_learning_rate_follows_elapsed_time_across_resume(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(anneal, "time", clock)
    first, second = build_scheduler(stop_time_hours=1), build_scheduler(stop_time_hours=1)
    now = 50.0
    first.step_update(0)
    now += 900
    assert first.step_update(20) == 0.75
    now += 10**6
    second.step_update(0)
    second.load_state_dict(first.state_dict())
    now += 1800
    assert second.step_update(30) == 0.25


def test_learning_rate_decays_as_inverse_square_root_without_budget():
    assert build_scheduler().step_update(39_999) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("text", "value"),
    [("0.5", 0.5), ("0:1,200:0", 0.5), ("0:0.5,20%:0.1,80%:0.1", 0.3), ("10:1,20:0.2", 0.2)],
)
def test_schedule_interpolates_by_updates_or_percentage(text, value):
    assert Schedule(text, "--alpha").get_value(
        Progress(update_count=100, budget_fraction=0.1)
    ) == pytest.approx(value)


@pytest.mark.parametrize("text", ["", "half", "1.5", "nan", "0:1,5", "9:1,3:0", "5:1,50%:0", "x:1", "-1:1"])
def test_invalid_schedule_error_names_flag(text):
    with pytest.raises(InputError, match="--alpha"):
        Schedule(text, "--alpha")


def test_milestone_is_pending_until_reached():
    progress = Progress(update_count=100, budget_fraction=0.1)
    is_pending = [
        Milestone(text, "--until").is_pending(progress) for text in ("0", "100", "101", "10%", "11%")
    ]
    assert is_pending == [False, False, True, False, True]
