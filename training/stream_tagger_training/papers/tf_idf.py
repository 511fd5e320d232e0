"""The tf-idf baselines of Khanpour et al. 2016, from scikit-learn."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from stream_tagger_training.corpora.corpus import Corpus, texts_of
from stream_tagger_training.papers.ngrams import Ngrams
from stream_tagger_training.papers.utterance_model import Logits, finish
from stream_tagger_training.recipe import TfIdf
from stream_tagger_training.run import Fitted, Weights

VOTE_FLOOR = 1e-3
"""Added to a forest's votes, so that each act has a logarithm."""
_NEVER = -30.0


def train(settings: TfIdf, corpus: Corpus, seed: int) -> Fitted:
    calls, tags = corpus.splits["train"], len(corpus.tags)
    ngrams, acts = Ngrams(settings.features, texts_of(calls)), corpus.act_numbers(calls)
    commonest = np.argsort(-ngrams.training_counts.sum(0), kind="stable")[: settings.max_features]
    outputs = np.full(ngrams.training_counts.shape[1], -1)
    outputs[commonest] = np.arange(len(commonest))
    scaler = TfidfTransformer()
    features = scaler.fit_transform(ngrams.training_counts[:, commonest])
    weights = ngrams.weights(outputs) | {"idf": scaler.idf_.astype(np.float32)}

    forest = None
    if settings.classifier == "random-forest":
        forest = RandomForestClassifier(settings.trees, min_samples_split=10, random_state=seed)
        weights |= _trees(forest.fit(features, acts))
    elif settings.classifier == "svm":
        # The primal solver, which is the default here, takes over ten minutes on SwDA.
        svm = LinearSVC(dual=True, random_state=seed).fit(features, acts)
        rows, intercepts = svm.coef_, svm.intercept_
        if len(svm.classes_) == 2:  # one row of weights tells two classes apart
            rows, intercepts = np.r_[-rows, rows], np.r_[-intercepts, intercepts]
        weights |= _linear(rows, intercepts, svm.classes_, tags)
    else:
        bayes = MultinomialNB().fit(features, acts)
        weights |= _linear(bayes.feature_log_prob_, bayes.class_log_prior_, bayes.classes_, tags)

    def logits(texts: list[str]) -> Logits:
        scaled = scaler.transform(ngrams.count(texts)[:, commonest])
        if forest is None:
            return np.asarray(scaled @ weights["coefficients"] + weights["intercepts"])
        votes = np.zeros((len(texts), tags))
        votes[:, forest.classes_] = forest.predict_proba(scaled)
        return np.log(votes + VOTE_FLOOR)

    return finish(corpus, ngrams.vocabulary.words, weights, logits)


def _linear(rows: Logits, intercepts: Logits, acts: list[int], tags: int) -> Weights:
    """An act with no training example gets a column that never wins."""
    coefficients = np.full((rows.shape[1], tags), _NEVER, np.float32)
    all_intercepts = np.full(tags, _NEVER, np.float32)
    coefficients[:, acts], all_intercepts[acts] = rows.T, intercepts
    return {"coefficients": coefficients, "intercepts": all_intercepts}


def _trees(forest: RandomForestClassifier) -> Weights:
    """Lay the forest out as the attributes of ONNX's tree ensemble."""
    parts = []
    for number, tree in enumerate(estimator.tree_ for estimator in forest.estimators_):
        leaves, classes = np.nonzero(tree.value[:, 0] * (tree.children_left < 0)[:, None])
        parts.append(
            {
                "nodes_treeids": np.full(tree.node_count, number),
                "nodes_nodeids": np.arange(tree.node_count),
                "nodes_featureids": tree.feature.clip(0),
                "nodes_values": tree.threshold,
                "nodes_truenodeids": tree.children_left.clip(0),
                "nodes_falsenodeids": tree.children_right.clip(0),
                "target_treeids": np.full(len(leaves), number),
                "target_nodeids": leaves,
                "target_ids": forest.classes_[classes],
                "target_weights": tree.value[leaves, 0, classes] / len(forest.estimators_),
            }
        )
    trees = {f"forest.{name}": np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return trees | {"vote_floor": np.array(VOTE_FLOOR, np.float32)}
