"""Rank sentences by their similarity to a query, with all-MiniLM-L6-v2 from the Hugging Face hub (90 MB).

pip install huggingface_hub "tokenizers>=1"
python examples/rank_sentences.py "How do I make my model faster?" "Compile it." "Water the plants."
"""

import argparse

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

import unspool

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MOST_TOKENS = 256
QUERY = "How can I speed up a neural network?"
SENTENCES = [
    "The bakery opens at seven on weekdays.",
    "A compiler can make deep learning models run faster.",
    "Geese fly south in the autumn.",
    "This laptop has a quick processor.",
]


def embed(model: unspool.Model, tokenizer: CompiledTokenizer, texts: list[str]) -> np.ndarray:
    """A unit vector for each text: the mean over its tokens. One compilation serves every count and length."""
    encodings = [tokenizer.encode(text, padding=None, truncation=Truncation(MOST_TOKENS)) for text in texts]
    ids = np.zeros((len(texts), max(len(encoding.ids) for encoding in encodings)), np.int64)
    mask = np.zeros_like(ids)
    for row, encoding in enumerate(encodings):
        ids[row, : len(encoding.ids)] = encoding.ids
        mask[row, : len(encoding.ids)] = 1
    (tokens,) = model.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
    sums = (tokens * mask[:, :, None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("query", nargs="?", default=QUERY)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json", revision=REVISION)).compile()
    model = unspool.compile(hf_hub_download(REPOSITORY, "onnx/model.onnx", revision=REVISION))

    vectors = embed(model, tokenizer, [arguments.query, *arguments.sentences])
    print(arguments.query)
    for similarity, sentence in sorted(zip(vectors[1:] @ vectors[0], arguments.sentences), reverse=True):
        print(f"{similarity:7.3f}  {sentence}")


if __name__ == "__main__":
    main()
