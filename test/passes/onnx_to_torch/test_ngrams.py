import numpy as np

from support.drawn import check_node, draws


@draws(3)
def test_tf_idf(draw):
    pool = {"pool_int64s": [0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2], "ngram_counts": [0, 2, 8]}
    pool |= {"ngram_indexes": draw.sample(range(6), 6), "weights": [0.5, 1.5, 2.0, 3.0, 4.0, 5.0]}
    limits = {"min_gram_length": draw.randint(1, 2), "max_gram_length": 3, "max_skip_count": draw.randint(0, 9)}
    tokens = np.int32(draw.ints(22, 0, 2)).reshape(draw.one_of(22, (2, 11)))
    attributes = pool | limits | {"mode": draw.one_of("TF", "IDF", "TFIDF")}
    check_node("TfIdfVectorizer", [tokens], attributes, symbolic=draw.symbolic)
