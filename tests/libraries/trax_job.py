"""A trax user's job that knows nothing of jaxcompat: train a classifier, resume, reload and predict."""

import tempfile

import jax
import numpy as np
import trax
from trax import layers as tl
from trax.supervised import training

TOKENS = np.array([[1, 2, 3], [4, 5, 6]] * 4, "int32")
LABELS = np.array([0, 1] * 4, "int32")


def model():
    return tl.Serial(tl.Embedding(8, 16), tl.Mean(axis=1), tl.Dense(16), tl.Relu(), tl.Dense(2))


def loop(folder):
    batches = iter(lambda: (TOKENS, LABELS), None)
    task = training.TrainTask(
        batches, tl.CategoryCrossEntropy(), trax.optimizers.Adam(0.05), n_steps_per_checkpoint=10
    )
    evaluation = training.EvalTask(batches, [tl.CategoryAccuracy()])
    return training.Loop(model(), task, eval_tasks=[evaluation], output_dir=folder, random_seed=1)


with tempfile.TemporaryDirectory() as folder:
    loop(folder).run(10)
    resumed = loop(folder)
    assert resumed.step == 10
    resumed.run(20)
    reloaded = model()
    reloaded.init_from_file(
        f"{folder}/model.pkl.gz", weights_only=True, input_signature=trax.shapes.signature(TOKENS)
    )

accelerated = tl.Accelerate(reloaded)
accelerated.replicate_weights(reloaded.weights)
accelerated.replicate_state(reloaded.state)
assert accelerated(TOKENS).argmax(axis=1).tolist() == LABELS.tolist()
print(f"trax trained, resumed and predicted on JAX {jax.__version__} with {jax.device_count()} device(s)")
