import json
import math

import pytest

import streamer
from producers import text

VERSE = "The cat sat.\nThe cat ran; the café’s well-fed dog sat."


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "verse.txt").write_text(VERSE, encoding="utf-8")
    return path


def test_query_predicts_the_next_word_and_score_takes_what_is_printed(file, tmp_path, capfd):
    store = str(tmp_path / "s.db")
    text.main([str(file), "--prior", "0.5", "--store", store])
    text.main([str(file), "--print", "--count", "2", "--store", store])
    events = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    with streamer.connect(store=store) as beliefs:
        assert beliefs.model("text").observations == 14
        assert beliefs.belief("text", "the").predictive["cat"] == pytest.approx(2.5 / 7.5)
        perplexity = beliefs.score("text", events).perplexity
    assert perplexity == pytest.approx(1 / math.sqrt(1.5 / 5.5 * 2.5 / 7.5))


def test_the_same_text_saved_another_way_gives_the_same_events(file):
    saved = VERSE.replace("\n", "\r\n").replace("é", "e\u0301").replace("’", "'")
    file.write_bytes(saved.encode("utf-8-sig"))
    assert list(text.events(text.read(str(file)), 2)) == list(text.events(VERSE, 2))


def test_words_of_other_scripts_stay_whole_and_keys_stay_within_the_limit():
    assert list(text.events("नमस्ते दुनिया।", 0)) == [("default", t) for t in ("नमस्ते", "दुनिया", "।")]
    assert max(len(key.encode()) for key, _ in text.events(("😀" * 999 + " ") * 8, 6)) <= 1024


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_before_anything_counts(file, tmp_path, encoding):
    file.write_text(VERSE, encoding=encoding)
    with pytest.raises(SystemExit, match="not UTF-8"):
        text.main([str(file), "--store", str(tmp_path / "s.db")])
    assert not (tmp_path / "s.db").exists()


def test_a_missing_file_is_named():
    with pytest.raises(SystemExit, match=r"cannot read 'nowhere\.txt'"):
        text.main(["nowhere.txt"])
