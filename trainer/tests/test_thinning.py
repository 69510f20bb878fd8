import pytest
import torch

from merci_trainer.counters.kernel.stored import StoredVisits
from merci_trainer.counters.kernel.thinning import thinned
from merci_trainer.counters.pairs import near_pairs


def stored_of(points):
    """Each row is its own trace, so that it can be found again."""
    rows = torch.arange(len(points))
    columns = {"masses": torch.ones(len(rows)), "halves": (rows % 2).byte(), "owners": rows.int()}
    return StoredVisits(columns | {"views.0.points": points.char()}, [{"row": row} for row in rows.tolist()])


def masses_by_row(stored, rows):
    masses = torch.zeros(rows)
    masses[[stored.traces[owner]["row"] for owner in stored.columns["owners"]]] = stored.columns["masses"]
    return masses


def test_every_row_keeps_its_mass_on_average_and_each_half_keeps_its_total():
    stored = stored_of(torch.randint(-99, 99, (48, 8), generator=torch.Generator().manual_seed(0)))
    draws = torch.stack([masses_by_row(thinned(stored, 16, str(seed)), 48) for seed in range(300)])
    assert (draws > 0).sum(dim=1).unique().tolist() == [16]
    assert draws.view(-1, 24, 2).sum(dim=1).unique().tolist() == [24]
    errors = (draws.mean(dim=0) - 1) / (draws.std(dim=0) / 300**0.5)
    assert errors.abs().max() < 4


def test_repeats_are_joined_before_a_rare_state():
    points = torch.zeros(200, 8)
    points[:, 0], points[7] = 100, torch.tensor([0, 100, 0, 0, 0, 0, 0, 0])
    for seed in range(10):
        assert masses_by_row(thinned(stored_of(points), 16, str(seed)), 200)[7] == pytest.approx(1)


def test_the_joining_keeps_to_the_device_of_the_points():
    """With another default device, a tensor that was not made on the points' own would meet them and fail."""
    points, rows = torch.randint(-99, 99, (48, 8)).char(), torch.arange(48)
    expected = near_pairs(points, torch.ones(48), rows, torch.Generator().manual_seed(0))
    masses = torch.ones(48)
    with torch.device("meta"):
        found = near_pairs(points, masses, rows, torch.Generator().manual_seed(0))
    torch.testing.assert_close(found, expected)
