"""Graph2Vec: an organism is a document, whose words are the Weisfeiler-Lehman labels of its clique projection."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from threadpoolctl import threadpool_limits

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods.euclidean import euclidean
from hypertaxa.methods.graph2vec.inference import NEGATIVES, infer
from hypertaxa.methods.graph2vec.labels import Labels, find_words, labels
from hypertaxa.methods.method import Method, Parameters, Representation, Training

_DOCUMENT_LIMIT = 10_000  # gensim drops the words after this many.
_NOISE_WORDS = 4096  # Inference samples a larger vocabulary.
_DEFAULT_SHARE = 0.01  # Of the organisms, those that must have a word.
_SUBSAMPLING = 1e-4
_ALWAYS_KEPT = 2**32 - 1  # gensim holds the chance that subsampling keeps a word as a share of this.
_RIDGE_FACTOR = 4  # Weaker ridges let rare words outweigh the differences between domains.


class Graph2VecParameters(Parameters):
    dimensions: int = Field(64, ge=2, le=1024, description="The length of a vector")
    rounds: int = Field(1, ge=0, le=8, description="Weisfeiler-Lehman rounds after the compound ids")
    epochs: int = Field(5, ge=1, le=1000, description="Passes over the training organisms")
    learning_rate: float = Field(0.05, ge=0.001, le=0.5, description="The first step size; it falls to 0.0001")
    min_count: int | None = Field(None, ge=1, description="The organisms that must have a word; by default 1% of them")
    training_organisms: int = Field(500, ge=1, description="The most organisms, drawn at random, that words learn from")


def fit(cohort: Cohort, parameters: Graph2VecParameters, training: Training) -> Arrays:
    documents = training_documents(cohort, parameters, training.seed)
    return train(documents, len(cohort), parameters, training.seed)


def features(state: Arrays, organisms: Cohort) -> NDArray[np.float32]:
    return infer(state, labels(organisms, int(state["rounds"])))


def training_rows(organisms: int, parameters: Graph2VecParameters, seed: int) -> NDArray[np.intp]:
    """In random order, since neighbours in the cohort's own are often of one genus."""
    return np.random.default_rng(seed).permutation(organisms)[: parameters.training_organisms]


def training_documents(cohort: Cohort, parameters: Graph2VecParameters, seed: int) -> list[Labels]:
    drawn = training_rows(len(cohort), parameters, seed)
    documents = list(labels(cohort.take(np.sort(drawn)), parameters.rounds))
    return [documents[rank] for rank in drawn.argsort().argsort()]


def train(documents: Sequence[Labels], cohort_size: int, parameters: Graph2VecParameters, seed: int) -> Arrays:
    """Learn the words' vectors with gensim, from documents that are a sample of `cohort_size` organisms."""
    from gensim.models.doc2vec import Doc2Vec

    words, counts = np.unique(np.concatenate([document.ravel() for document in documents]), return_counts=True)
    min_count = parameters.min_count or math.ceil(_DEFAULT_SHARE * cohort_size)
    frequent = counts * cohort_size >= min_count * len(documents)
    if not frequent.any():
        if parameters.min_count or not len(words):
            raise InputError(f"graph2vec: no compound is in {min_count:,} of the organisms. Lower min_count.")
        frequent[:] = True
    words = words[frequent]
    counts = counts[frequent]
    names = np.arange(len(words)).astype(str).astype(object)
    corpus = _Corpus([find_words(words, document) for document in documents], names)

    model = Doc2Vec(
        dm=0,
        vector_size=parameters.dimensions,
        alpha=parameters.learning_rate,
        negative=NEGATIVES,
        sample=_SUBSAMPLING,
        min_count=1,
        workers=1,  # More would race.
        seed=int(np.random.SeedSequence(seed).generate_state(1)[0]) // 2,
    )
    with threadpool_limits(1):
        model.build_vocab(corpus)
        model.train(corpus, total_examples=model.corpus_count, epochs=parameters.epochs)
        order = [model.wv.key_to_index[name] for name in names]
        vectors = model.syn1neg[order]
        kept = model.wv.expandos["sample_int"][order] / _ALWAYS_KEPT
        noise = counts**model.ns_exponent / (counts**model.ns_exponent).sum()
        # Steps that add up to t take a vector from 0 about as far as a ridge of 1 / t lets it go.
        ridge = _RIDGE_FACTOR * 2 / (parameters.epochs * parameters.learning_rate)
        start = model.dv.vectors.mean(0)
        preconditioner = _inverse_hessian(vectors, kept * counts / len(documents), noise, ridge, start)
    noise_words, noise = _thinned(noise)
    return {
        "rounds": np.array(parameters.rounds),
        "words": words,
        "vectors": vectors,
        "kept": kept.astype(np.float32),
        "noise_words": noise_words,
        "noise": noise.astype(np.float32),
        "ridge": np.array(ridge),
        "start": start,
        "preconditioner": preconditioner.astype(np.float32),
    }


@dataclass
class _Corpus:
    """Documents as gensim reads them. A long one comes in pieces, which share its tag and so its vector."""

    documents: list[NDArray[np.intp]]
    names: NDArray[np.object_]

    def __iter__(self) -> Iterator[Any]:
        from gensim.models.doc2vec import TaggedDocument

        for tag, document in enumerate(self.documents):
            for start in range(0, len(document), _DOCUMENT_LIMIT):
                yield TaggedDocument(self.names[document[start : start + _DOCUMENT_LIMIT]].tolist(), [tag])


def _inverse_hessian(vectors: NDArray, counts: NDArray, noise: NDArray, ridge: float, start: NDArray) -> NDArray:
    """Of the inference loss of the average document, which has each word `counts` times."""
    curvature = (1 - np.tanh(vectors @ start / 2) ** 2) / 4 * (counts + NEGATIVES * counts.sum() * noise)
    scaled = vectors * np.sqrt(curvature)[:, None]
    return np.linalg.inv(scaled.T @ scaled + ridge * np.eye(len(start)))


def _thinned(noise: NDArray) -> tuple[NDArray, NDArray]:
    """The words and weights of the noise distribution, or of evenly spaced draws from it."""
    if len(noise) <= _NOISE_WORDS:
        return np.arange(len(noise)), noise
    draws = np.searchsorted(np.cumsum(noise), (np.arange(_NOISE_WORDS) + 0.5) / _NOISE_WORDS)
    words, counts = np.unique(draws, return_counts=True)
    return words, counts / _NOISE_WORDS


_REPRESENTATION = Representation(
    "graph2vec", features, fit, parameters=Graph2VecParameters, version=2, libraries=("gensim.models.doc2vec",)
)
METHODS = (Method("graph2vec", "neural", "Doc2Vec on Weisfeiler-Lehman labels", _REPRESENTATION, euclidean),)
