import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

import reference as ref
from reference.io.dataset import Dataset
from reference.training.features import Recipe, Terms

TEXTS = ["the goal, the Match", "vote on the law", "", "law law match"]
WORDS = Terms("word", 1, 1)


@pytest.mark.parametrize("idf", [False, True])
@pytest.mark.parametrize("terms", [WORDS, Terms("word", 1, 2), Terms("char", 2, 3)])
def test_text_features_are_those_of_scikit_learn(terms, idf):
    lengths = terms.shortest, terms.longest
    peer = TfidfVectorizer(analyzer=terms.analyzer, ngram_range=lengths, use_idf=idf).fit(TEXTS)
    features, X = Recipe(terms, idf, True).fit(Dataset(texts=TEXTS))
    assert features.names == peer.get_feature_names_out().tolist()
    np.testing.assert_allclose(X.toarray(), peer.transform(TEXTS).toarray())
    new = ["an unseen goal law"]
    np.testing.assert_allclose(features.transform(new).toarray(), peer.transform(new).toarray())


def test_unspaced_text_gets_characters_whatever_their_width():
    texts = ["サッカーの試合で2点", "国会で投票"]
    assert Terms.suiting(TEXTS, None, None) == WORDS
    assert Terms.suiting(texts, "word", None) == WORDS
    features, X = Recipe(Terms.suiting(texts, None, None), True, True).fit(Dataset(texts=texts))
    assert "試合" in features.names
    np.testing.assert_allclose(features.transform(["ｻｯｶｰの試合で２点"]).toarray(), X[[0]].toarray())


def test_a_data_frame_is_matched_by_name():
    data = Dataset(X=np.array([[3.0, 4], [0, 0]]), feature_names=["a", "b"])
    features, X = Recipe(None, False, True).fit(data)
    frame = pd.DataFrame({"id": ["x", "y"], "b": [4, 0], "a": [3, 0]})
    np.testing.assert_allclose(X, [[0.6, 0.8], [0, 0]])
    assert features.transform(frame).tolist() == X.tolist()
    with pytest.raises(ref.InputError, match="no column 'a'"):
        features.transform(frame[["b"]])


def test_standardised_columns_and_a_bias_count_a_weight_as_copies():
    X, c = np.array([[1.0, 5, 100], [2, 5, 300], [6, 5, 0]]), np.array([2, 1, 3])
    data = Dataset(X=X, weights=c)
    features, _ = Recipe(None, False, False).fit(data)
    features = features.prepared(X, data.weights, standardize=True, bias=True)
    expected = StandardScaler().fit(np.repeat(X, c, axis=0)).transform(X + 1)
    for new in (X + 1, sp.csr_array(X + 1)):
        np.testing.assert_allclose(features.transform(new), np.column_stack([expected, [1] * 3]))


def test_prepared_text_stays_sparse():
    features, X = Recipe(WORDS, True, True).fit(data := Dataset(texts=TEXTS))
    features = features.prepared(X, data.weights, standardize=True, bias=True)
    prepared = features.transform(TEXTS)
    assert prepared.nnz == X.nnz + len(TEXTS)
    np.testing.assert_allclose(prepared.toarray()[:, :-1].std(axis=0), 1)


@pytest.mark.parametrize("inputs", ["one text", [None], [[1, 2]], 3, pd.DataFrame({"a": ["b"]})])
def test_a_text_model_takes_only_a_list_of_strings(inputs):
    features, _ = Recipe(WORDS, True, True).fit(Dataset(texts=TEXTS))
    with pytest.raises(ref.InputError, match="list of strings"):
        features.transform(inputs)
