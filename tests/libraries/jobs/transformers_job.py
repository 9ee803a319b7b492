"""Differentiate a tiny Flax BERT and generate with a tiny GPT-2, both made from a config."""

import jax
import jax.numpy as jnp
import numpy as np
import transformers

ids = jnp.array([[1, 2, 3, 4]])
bert = transformers.FlaxBertModel(transformers.BertConfig(20, 8, 1, 2, 16))
grads = jax.grad(lambda params: bert(ids, params=params).pooler_output.sum())(bert.params)
assert all(np.isfinite(leaf).all() for leaf in jax.tree_util.tree_leaves(grads))
gpt = transformers.FlaxGPT2LMHeadModel(
    transformers.GPT2Config(20, 16, 8, 1, 2, pad_token_id=0, eos_token_id=19, bos_token_id=18)
)
assert gpt.generate(ids, max_length=8, do_sample=True, top_k=5).sequences.shape == (1, 8)
print("RESULT", float(bert(ids).pooler_output.sum()))
