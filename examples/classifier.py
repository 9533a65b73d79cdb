"""A quantised classifier: a 3 × 3 patch of 4-bit pixels is flat (0), a vertical edge (1) or a horizontal one (2)."""

import numpy as np

import reluc

SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
HIDDEN = np.array([SOBEL, -SOBEL, SOBEL.T, -SOBEL.T]).reshape(4, 9)
OUTPUT = np.array([[0, 0, 0, 0], [2, 2, -1, -1], [-1, -1, 2, 2]])
BIAS = np.array([5, 0, 0])


def classify(pixels: np.full(9, 4)):
    hidden = reluc.named("hidden", reluc.minimum(reluc.maximum(HIDDEN @ pixels, 0), 31))
    return {"label": np.argmax(OUTPUT @ hidden + BIAS)}


if __name__ == "__main__":
    patches = [np.full(9, 7), np.tile([0, 5, 15], 3), np.repeat([12, 9, 1], 3)]
    assert [classify(patch)["label"] for patch in patches] == [0, 1, 2]
    print(reluc.trace(classify))
