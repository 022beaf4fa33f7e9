# One step of k-means: the new centres, and each point's label.
#   arrjit run kmeans.arr points=points.npy centres=centres.npy -o moved.npy -o labels.npy

import numpy as np


def kmeans_step(points, centres):
    distances = np.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=-1)
    labels = np.argmin(distances, axis=1)

    sums = np.zeros_like(centres)
    counts = np.zeros((len(centres), 1), centres.dtype)
    np.add.at(sums, labels, points)
    np.add.at(counts, labels, 1)
    return np.where(counts > 0, sums / counts, centres), labels
