import pytest

from scripts.cache import cached
from scripts.programs import Missing, find, install_missing
from tests.support import needed


@pytest.fixture
def put_on_path(tmp_path, monkeypatch):
    """PATH holds nothing but the shell scripts that a test puts there."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def put(name, script=""):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return put


def test_only_what_is_missing_is_installed_and_it_is_said(put_on_path, capfd):
    put_on_path("brew", 'echo "brew got: $*"')
    put_on_path("java")
    install_missing(["java", "mvn"])
    out, err = capfd.readouterr()
    assert out == ""
    assert "Not on PATH: mvn" in err
    assert "brew got: install maven\n" in err


def test_a_program_that_cannot_be_installed_is_named(put_on_path):
    with pytest.raises(Missing, match="mvn: not on PATH"):
        install_missing(["mvn"])
    put_on_path("brew", "exit 1")
    with pytest.raises(Missing, match="install mvn by hand"):
        install_missing(["mvn"])


@pytest.mark.parametrize(("ci", "expected"), [("", pytest.skip), ("true", pytest.fail)])
def test_a_missing_program_skips_except_in_ci(put_on_path, monkeypatch, ci, expected):
    monkeypatch.setenv("CI", ci)
    outcomes = (pytest.skip.Exception, pytest.fail.Exception)
    with pytest.raises(outcomes, match="java is not on PATH") as outcome, needed():
        find("java")
    assert outcome.type is expected.Exception


def test_a_download_is_made_again_only_if_it_was_cut_short(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def cut_short(directory):
        (directory / "half").mkdir(parents=True)
        raise Missing

    with pytest.raises(Missing):
        cached("jars", cut_short)
    cached("jars", lambda directory: (directory / "whole").mkdir(parents=True))
    assert [file.name for file in cached("jars", cut_short).glob("[a-z]*")] == ["whole"]


def test_a_server_that_debian_would_start_is_masked_before_it_is_installed(put_on_path, capfd):
    put_on_path("apt-get")
    for name in "sudo", "systemctl", "env":
        put_on_path(name, f'echo "ran: {name} $*"')
    put_on_path("prometheus")
    install_missing(["prometheus", "prometheus-alertmanager"])
    *_, mask, last = (line for line in capfd.readouterr().err.splitlines() if "ran: " in line)
    assert mask.endswith("systemctl mask prometheus-alertmanager.service")
    assert last.endswith("--no-install-recommends prometheus-alertmanager")


@pytest.mark.parametrize("failing", ["mask", "satisfy*prometheus", "satisfy*kcat"])
def test_what_few_tests_need_cannot_keep_the_rest_from_being_installed(put_on_path, capfd, failing):
    put_on_path("apt-get")
    for name in "sudo", "systemctl", "env":
        put_on_path(name, f'case "$*" in *{failing}*) exit 1;; esac; echo "ran: $*"')
    with pytest.raises(Missing, match=r"prometheus, kcat.* by hand"):
        install_missing(["redis-server", "prometheus", "kcat", "chromium"])
    ran = [line for line in capfd.readouterr().err.splitlines() if line.startswith("ran: ")]
    assert ran[1].endswith(
        "--no-install-recommends redis-server chromium-headless-shell | chromium"
    )
