"""The files in released/ were saved by d468eff, and are never saved again."""

import json
from pathlib import Path

import pytest

import flyviz as fv

FILES = sorted(Path(__file__).with_name("released").glob("*.json"))


def test_there_is_a_file_of_each_released_study():
    assert len({json.loads(path.read_text())["name"] for path in FILES}) == 7


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_released_file_opens_whole_and_meets_a_new_run(path):
    stored, old = json.loads(path.read_text()), fv.load_study(path)
    assert stored.items() <= json.loads(old.to_json()).items()

    new = fv.measure(old.name, f"model:{old.device['arch']}", **old.parameters)
    differences = old.compare(new).differences
    assert [difference.first for difference in differences] == [row["median"] for row in stored["rows"]]
    assert "modelled" in str(old) and "modelled" in old.plot(new).html()
