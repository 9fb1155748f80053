"""A Keras layer that makes a character CNN affordable on a CPU."""

from typing import Any

from .requirements import optional

keras = optional("keras")
ops = keras.ops


class PooledConvolution(keras.layers.Layer):
    """`Embedding`, `Conv1D` with ReLU and `GlobalMaxPooling1D` in one, with the same weights and results.

    Multiplying the embedding into the kernel first turns the convolution into table look-ups. Only each
    filter's best window has a gradient, so the rest of the text stays out of the backward pass.
    """

    def __init__(self, symbols: int, dimensions: int, filters: int, width: int) -> None:
        super().__init__()
        self.embedding = self.add_weight(shape=(symbols, dimensions), initializer="uniform")
        self.kernel = self.add_weight(shape=(width, dimensions, filters), initializer="glorot_uniform")
        self.bias = self.add_weight(shape=(filters,), initializer="zeros")

    def call(self, ids: Any) -> Any:
        tables = ops.einsum("sd,wdf->wsf", self.embedding, self.kernel)
        offsets = range(tables.shape[0])
        windows = ids.shape[1] - len(offsets) + 1
        responses = sum(ops.take(tables[k], ids[:, k : k + windows], axis=0) for k in offsets)
        best = ops.argmax(ops.stop_gradient(responses), axis=1)
        pooled = sum(
            ops.take_along_axis(tables[k], ops.take_along_axis(ids, best + k, axis=1), axis=0)
            for k in offsets
        )
        return ops.relu(pooled + self.bias)

    def compute_output_shape(self, input_shape: tuple[int, int]) -> tuple[int, int]:
        return input_shape[0], self.bias.shape[0]
