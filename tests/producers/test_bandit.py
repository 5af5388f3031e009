import re
import signal

import pytest

import streamer
from producers import bandit
from tests.support import wait_for


def test_it_learns_the_best_arm_and_reports_the_true_regret(store_url, namespace, capsys):
    settings = ["--store", store_url, "--namespace", namespace]
    bandit.main(["poor=0.1", "good=0.5", "--count", "1000", "--seed", "1", *settings])
    with streamer.connect(store=store_url, namespace=namespace) as beliefs:
        poor, good = (beliefs.belief("bandit", key).observations for key in ("poor", "good"))
    assert poor + good == 1000
    assert poor < 100
    assert f"regret {0.4 * poor:.1f}, against 200.0" in capsys.readouterr().out


def test_a_seed_repeats_the_run(tmp_path, capsys):
    for name in ("one.db", "two.db"):
        bandit.main(["--count", "500", "--seed", "2", "--store", str(tmp_path / name)])
    first, second = capsys.readouterr().out.splitlines()
    assert first == second


def test_it_closes_the_loop_through_kafka_and_reports_when_stopped(spawn, stack_env):
    spawn("worker", env=stack_env)
    player = spawn("poor=0", "good=1", "--rate", "500", module="producers.bandit", env=stack_env)
    settings = {name.removeprefix("STREAMER_").lower(): value for name, value in stack_env.items()}
    with streamer.connect(**settings) as beliefs:
        wait_for(lambda: any(model.observations > 200 for model in beliefs.models()), 60)
    player.signal(signal.SIGINT)
    assert player.wait() == 130
    assert int(re.findall(r"poor (\d+)", player.logs)[-1]) < 50  # only in the first batch


@pytest.mark.parametrize("words", ["a=1.5", "a", "=0.5", "a=nan", "a=0.1 a=0.2", "--batch 0"])
def test_bad_arguments(words, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        bandit.main([*words.split(), "--store", str(tmp_path / "streamer.db")])
