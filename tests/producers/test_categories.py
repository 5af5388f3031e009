import pytest
from scipy.stats import chisquare

import streamer
from producers import categories


def roll(store, *arguments):
    categories.main([*arguments, "--store", str(store)])
    with streamer.connect(store=store) as beliefs:
        return {belief.key: belief.counts for belief in beliefs.busiest("dice").keys}


def test_each_die_lands_as_its_weights_say(tmp_path):
    rolls = roll(tmp_path / "a.db", "loaded=1,2,7", "stuck=0,1,0", "--seed", "1")
    assert rolls["stuck"] == {"1": 0, "2": 5000, "3": 0}
    assert chisquare([rolls["loaded"][face] for face in "123"], [500, 1000, 3500]).pvalue > 0.001


def test_a_seed_repeats_a_run(tmp_path):
    a, b, c = (
        roll(tmp_path / f"{run}.db", "--count", "500", "--seed", seed)
        for run, seed in enumerate("001")
    )
    assert a == b != c


@pytest.mark.parametrize("bad", ["a", "=1,1", "a=1", "a=0,0", "a=2,-1", "a=1,nan", "a=1,inf"])
def test_a_bad_die_is_wrong_usage(tmp_path, capsys, bad):
    with pytest.raises(SystemExit, match="2"):
        roll(tmp_path / "a.db", bad)
    assert f"{bad!r} is not like loaded=" in capsys.readouterr().err
