import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB

from streamer import BadRequest, Conflict

PREVALENCE = "ill=0.001,well=0.999"


@pytest.fixture
def clinic(beliefs):
    """With the uniform prior, P(success | ill) is 0.9 and P(success | well) is 0.05."""
    beliefs.observe("test", "ill", successes=89, trials=98)
    beliefs.observe("test", "well", successes=9, trials=198)
    return beliefs


def test_the_diagnostic_test(clinic):
    answer = clinic.classify("test", ["success"], key_prior=PREVALENCE)
    assert [(c.key, c.key_prior) for c in answer.keys] == [("well", 0.999), ("ill", 0.001)]
    assert answer.keys[1].probability == pytest.approx(0.01769912)
    assert answer.evidence == pytest.approx(0.05085)

    table = clinic.table("test", key_prior={"ill": 0.001, "well": 0.999})
    assert table.outcomes == pytest.approx({"success": 0.05085, "failure": 0.94915})
    ill = table.keys[1]
    assert ill.joint["success"] == pytest.approx(0.0009)
    assert ill.outcome_given_key["success"] == pytest.approx(0.9)
    assert ill.key_given_outcome["success"] == pytest.approx(0.01769912)


def test_key_priors_come_from_the_counts_unless_given(clinic):
    assert [row.probability for row in clinic.table("test").keys] == [198 / 296, 98 / 296]
    even = clinic.classify("test", "success", key_prior="uniform")
    assert even.keys[0].probability == pytest.approx(0.9 / 0.95)
    assert clinic.classify("test", "success", key_prior="well=1").keys[1].probability == 0


@pytest.mark.parametrize(
    ("key_prior", "message"),
    [
        ("ill=0.001", "adds up to 0.001"),
        ("il=0.5,well=0.5", 'did you mean "ill"'),
        ("ill=0.5,ill=0.5", "each name once"),
        ("0.5,0.5", "like ill="),
        ("ill=1%,well=99%", "like ill="),
        ("ill=-1,well=2", "0 or more"),
        ("ill=nan,well=1", "0 or more"),
    ],
)
def test_a_doubtful_key_prior_is_refused(clinic, key_prior, message):
    with pytest.raises(BadRequest, match=message):
        clinic.classify("test", ["success"], key_prior=key_prior)


def test_agrees_with_scikit_learn(beliefs):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.8, (4, 1200))
    counts = counts[:, counts.any(axis=0)]
    for key, row in enumerate(counts.tolist()):
        beliefs.observe("m", key, counts={f"w{i}": n for i, n in enumerate(row)})
    theirs = MultinomialNB(alpha=0.3, class_prior=counts.sum(axis=1) / counts.sum())
    theirs.fit(counts, range(4))
    document = rng.integers(0, 40, 25)
    answer = beliefs.classify("m", [*(f"w{i}" for i in document), "new", "new"], prior=0.3)
    bag = [np.bincount(document, minlength=counts.shape[1])]
    found = {int(c.key): c.probability for c in answer.keys}
    assert found == pytest.approx(dict(enumerate(theirs.predict_proba(bag)[0])), rel=1e-9)
    assert answer.log_evidence == pytest.approx(
        np.logaddexp.reduce(theirs.predict_joint_log_proba(bag)[0])
    )
    assert answer.unseen == {"new": 2}


def test_a_part_of_the_table_has_the_numbers_of_the_whole(beliefs):
    for key in range(1, 6):
        beliefs.observe("m", key, counts={f"c{n}": n * key % 7 for n in range(8)})
    whole, part = beliefs.table("m"), beliefs.table("m", limit=2, columns=3)
    assert sum(p for row in whole.keys for p in row.joint.values()) == pytest.approx(1)
    assert list(part.outcomes.values()) == pytest.approx(sorted(whole.outcomes.values())[:-4:-1])
    for name in part.outcomes:
        assert sum(row.key_given_outcome[name] for row in whole.keys) == pytest.approx(1)
        assert part.keys[1].key_given_outcome[name] == pytest.approx(
            whole.keys[1].key_given_outcome[name]
        )
    assert beliefs.table("m", category="c2").outcomes == {"c2": pytest.approx(whole.outcomes["c2"])}


def test_a_declared_model_refuses_an_outcome_that_it_lacks(clinic):
    with pytest.raises(BadRequest, match='did you mean "success"'):
        clinic.classify("test", ["sucess"])


@pytest.mark.parametrize("kind", ["coin", "category"])
def test_an_empty_model(beliefs, kind):
    beliefs.define("m", kind=kind)
    assert (beliefs.table("m").keys, beliefs.table("m").outcomes) == ([], {})
    with pytest.raises(Conflict, match="no observations yet"):
        beliefs.classify("m", ["success"])


def test_both_take_the_time_options(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="1d")
    beliefs.observe("m", "old", successes=2, trials=2, time=0)
    beliefs.observe("m", "new", successes=0, trials=3, time=3600)
    assert [row.probability for row in beliefs.table("m", half_life="1h", at=3600).keys] == [
        0.75,
        0.25,
    ]
    answer = beliefs.classify("m", ["success"], window="1h", at=3600)
    assert ([c.key for c in answer.keys], answer.span.steps) == (["new"], 1)
