"""Train a LeNet, and save its logits on the test images: IMAGES.npz LOGITS.npy SEED EPOCHS."""

import sys

import numpy as np
import torch
from torch import nn

BATCH = 64


def main(data, out, seed, epochs):
    torch.manual_seed(int(seed))
    arrays = np.load(data)
    x, test = (torch.tensor(arrays[name])[:, None] / 255 for name in ("x_train", "x_test"))
    y = torch.tensor(arrays["y_train"]).long()
    network = nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(256, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    ).to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(network.parameters(), 0.001)
    for _ in range(int(epochs)):
        for batch in torch.randperm(len(x)).split(BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
            optimiser.step()
    with torch.no_grad():
        logits = network(test).numpy()
    np.save(out, logits)
    print(f"teacher's accuracy: {(logits.argmax(1) == arrays['y_test']).mean():.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
