"""DarkSight by its authors' recipe, to compare with: LOGITS.npy OUT.png [SEED]."""

import json
import math
import sys

import numpy as np
import torch
from matplotlib.figure import Figure

EPOCHS, BATCH = 2000, 1000


def student(points, centres, prior):
    squares = (points[:, None] - centres).square().sum(2)
    return (prior - 2 * torch.log1p(squares / (2 * math.sqrt(math.log(len(prior)))))).log_softmax(1)


def symmetric_kl(p, q):
    return ((p.exp() - q.exp()) * (p - q)).sum(1).mean() / 2


def main(path, picture, seed="0"):
    torch.manual_seed(int(seed))
    logits = torch.tensor(np.load(path))
    rows, classes = logits.shape
    points = torch.zeros(rows, 2, requires_grad=True)
    centres = (math.sqrt(classes) * torch.randn(classes, 2)).requires_grad_()
    prior = torch.zeros(classes, requires_grad=True)
    rates = [(centres, 0.02), (points, 0.01), (prior, 1e-6)]
    optimiser = torch.optim.Adam([{"params": [tensor], "lr": rate} for tensor, rate in rates])
    for epoch in range(EPOCHS):
        if epoch % 100 == 0:
            teacher = (logits / max(1, 10 - 0.9 * (epoch // 100))).log_softmax(1)
        for low in range(0, rows, BATCH):
            batch = slice(low, low + BATCH)
            optimiser.zero_grad()
            symmetric_kl(teacher[batch], student(points[batch], centres, prior)).backward()
            optimiser.step()
    with torch.no_grad():
        fitted = student(points, centres, prior)
    figure = Figure(figsize=(10, 8))
    figure.subplots().scatter(*points.detach().T, c=logits.argmax(1), s=4, cmap="tab10")
    figure.savefig(picture)
    agreement = float((fitted.argmax(1) == logits.argmax(1)).float().mean())
    print(
        json.dumps({"symmetric_kl": float(symmetric_kl(teacher, fitted)), "agreement": agreement})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
