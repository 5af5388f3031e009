import json
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.naive_bayes import MultinomialNB
from typer.testing import CliRunner

import streamer
from streamer import BadObservation, BadRequest, Item
from streamer.cli.main import app
from tests.support.serving import client_of


@pytest.fixture
def mail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with streamer.connect() as beliefs:
        beliefs.observe("mail", "spam", counts=Counter(["win", "a", "free", "prize", "free"]))
        beliefs.observe("mail", "ham", counts=Counter(["a", "free", "lunch"]))
        beliefs.flush()
        yield beliefs


def test_with_nothing_given_the_keys_have_their_prior(mail):
    answer = mail.classify("mail")
    assert [key.probability for key in answer.keys] == pytest.approx([5 / 8, 3 / 8])
    assert (answer.evidence, str(answer.log_evidence)) == (1, "0.0")
    assert mail.classify("mail", key_prior={"ham": 0.9, "spam": 0.1}).keys[0].key == "ham"
    assert "given nothing" in CliRunner().invoke(app, ["classify", "mail"]).stdout


@pytest.mark.parametrize("classes", [2, 4])
def test_it_agrees_with_scikit_learn(beliefs, classes):
    rng, names = np.random.default_rng(classes), np.array(list("abcd"))[:classes]
    topics, y = rng.dirichlet(np.full(30, 3), classes), rng.integers(classes, size=900)
    x, y = rng.multinomial(rng.integers(0, 25, 900), topics[y]), names[y]
    rows = [{f"w{word}": int(n) for word, n in enumerate(row) if n} for row in x]
    beliefs.write([[streamer.Observation("m", str(y[i]), counts=rows[i]) for i in range(500)]])
    prior, weights = rng.dirichlet(np.full(classes, 9)), rng.integers(1, 4, 400)
    peer = MultinomialNB(alpha=0.5, class_prior=prior).fit(x[:500], y[:500])
    truth, guess, chance = y[500:], peer.predict(x[500:]), peer.predict_proba(x[500:])
    items = list(map(Item, truth.tolist(), rows[500:], weights.tolist()))
    key_prior = dict(zip(names.tolist(), prior, strict=True))
    answer = beliefs.score("m", items=items, prior=0.5, key_prior=key_prior)

    keys, same = answer.confusion.keys, {"sample_weight": weights}
    matrix = [[key.classified_as.get(name, 0) for name in names] for key in keys]
    assert matrix == metrics.confusion_matrix(truth, guess, **same).tolist()
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, guess, **same)
    assert [key.precision for key in keys] == pytest.approx(precision)
    assert [key.recall for key in keys] == pytest.approx(recall)
    assert answer.confusion.accuracy == pytest.approx(metrics.accuracy_score(truth, guess, **same))
    assert answer.log_loss == pytest.approx(metrics.log_loss(truth, chance, **same))
    scores = chance[:, 1] if classes == 2 else chance
    assert answer.auc == pytest.approx(
        metrics.roc_auc_score(truth, scores, multi_class="ovr", **same)
    )
    roc = beliefs.score("m", items=items, prior=0.5, key_prior=key_prior, positive="a").roc
    curve = metrics.roc_curve(truth == "a", chance[:, 0], drop_intermediate=False, **same)
    assert roc.false_positive_rate == pytest.approx(curve[0])
    assert roc.true_positive_rate == pytest.approx(curve[1])
    assert roc.threshold[1:] == pytest.approx(curve[2][1:])


def test_long_items_keep_their_order_and_a_finite_answer(mail):
    items = [Item("spam", {"prize": 10**7}), Item("ham", {"prize": 10**6})]
    answer = mail.score("mail", items=items)
    assert (answer.auc, answer.perplexity) == (1, None)
    assert answer.log_loss == pytest.approx((10**6 * np.log(0.2 / 0.125) + np.log(5 / 3)) / 2)


def test_slips_in_labels_and_words_are_told(mail):
    answer = mail.score("mail", items=[Item("Spam", ["a free prize"]), Item("spam", [])])
    assert (answer.confusion.accuracy, answer.log_loss) == (0.5, pytest.approx(np.log(8 / 5)))
    assert '"Spam"' in answer.warnings[0]
    assert "split it" in answer.warnings[1]
    assert mail.score("mail", items=[]).confusion.accuracy is None
    for options in {"positive": "spma", "items": []}, {"positive": "spam"}, {"items": [{"key": 1}]}:
        with pytest.raises(BadRequest):
            mail.score("mail", **options)


def test_labels_follow_the_segment(mail):
    mail.define("m", kind="category", dimensions=["kind", "language"])
    for key, word in ("spam/en", "win"), ("ham/en", "lunch"), ("ham/de", "win"):
        mail.observe("m", key, category=word)
    items = [Item("spam/en", ["win"]), Item("ham", ["lunch"]), Item("ham/de", ["win"])]
    answer = mail.score("m", items=items, only="language=en", group_by="kind")
    assert [key.classified_as for key in answer.confusion.keys] == [{"ham": 1}, {"spam": 1}]


ITEMS = [Item("spam", ["free", "free"]), Item("spam", ["win", "a"]), Item("ham", ["a", "lunch"])]
RECORDS = [{"y": item.key, "x": item.given} for item in ITEMS]


def lines(records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("y,x\nspam,free free\nspam, win  a\nham,a lunch\n,win", "--key y --words x"),
        ("y;x\nspam;free, free\nspam;win a\nham;a, lunch", "--key y --words x --rewrite x:,->"),
        (
            "y,p,q,r\nspam,free,free,\nspam,win,?,a\nham,,a,lunch",
            "--key y --given p --given q --given r --missing ?",
        ),
        (
            "y,x,id\nspam,free free,1\nspam,win a,2\nspam,win,2\nham,a lunch,2\nham,win,9",
            "--key y --words x --id id --where id<9",
        ),
        (lines(RECORDS), "--classifier --each x --key ../y --category ."),
        (json.dumps({"all": RECORDS}), "--each all[].x --key ../y --given ."),
        (
            lines({"y": i.key, "first": i.given[0], "x": [i.given[1], None]} for i in ITEMS),
            "--each x --key ../y --given . --given ../first",
        ),
        (
            json.dumps({"all": [{"y": i.key, "x": " ".join(i.given)} for i in ITEMS]}),
            "--each all --key y --words x",
        ),
        (
            lines(
                {"y": i.key, "x": [{"w": w, "n": n} for w, n in Counter(i.given).items()]}
                for i in ITEMS
            ),
            "--each x --key ../y --given w --count n",
        ),
        (
            lines({"model": "mail", "key": i.key, "counts": Counter(i.given)} for i in ITEMS),
            "--classifier",
        ),
    ],
)
def test_every_shape_of_file_gives_the_same_score(mail, tmp_path, text, flags):
    (tmp_path / "items").write_text(text)
    flags = [flag.replace(",->", " , ->") for flag in flags.split()]
    done = CliRunner().invoke(app, ["score", "mail", "items", "--json", *flags])
    assert done.exit_code == 0, done.stderr
    expected = mail.score("mail", items=ITEMS)
    assert json.loads(done.stdout)["log_loss"] == pytest.approx(expected.log_loss)
    assert json.loads(done.stdout)["observations"] == 3


def test_a_frame_a_long_text_a_count_and_a_bad_row(mail):
    frame = pd.DataFrame({"y": ["spam", "ham"], "x": ["win " * 999, None], "n": [1, 7]})
    items = streamer.read_items(frame, key="y", words="x", count="n")
    assert items == [Item("spam", ["win"] * 999), Item("ham", [], 7)]
    with pytest.raises(BadObservation, match="item 1"):
        streamer.read_items(frame, key="y", given="x")
    with pytest.raises(BadRequest, match="txt"):
        streamer.read_items(frame, key="y", words="txt")
    with pytest.raises(BadRequest, match="true label"):
        streamer.read_items(frame, words="x")
    coins = streamer.read_items(frame, key="y", success="n > 3")
    assert coins == [Item("spam", ["failure"]), Item("ham", ["success"])]


def test_over_http(mail, spawn):
    items = [{"key": item.key, "given": item.given} for item in ITEMS]
    with client_of(spawn("serve", "--port", 0, "--store", Path.cwd() / "streamer.db")) as api:
        answer = api.post("/v1/models/mail/score", json={"items": items}).json()
        assert api.get("/v1/models/mail/classify").json()["keys"][0]["key"] == "spam"
    assert answer == msgspec.to_builtins(mail.score("mail", items=ITEMS))


def test_whole_texts_are_warned_of_even_if_one_is_a_known_word(beliefs):
    beliefs.observe("m", "ham", counts={"ok": 1, "lunch": 1})
    texts = [streamer.Item("ham", ["ok"]), streamer.Item("ham", ["ok for lunch"], count=20)]
    [warning] = beliefs.score("m", items=texts).warnings
    assert "split it into words" in warning
    assert not beliefs.score("m", items=[streamer.Item("ham", ["ok", "for", "two"])]).warnings
