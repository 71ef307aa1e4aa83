"""The neural spline flow that `fit` is measured against: zuko's NSF, Adam and early stopping."""

import copy

import numpy as np
import torch
import zuko

from knothe.core.arrays import Array

PATIENCE = 10
BATCH = 256


def flow_loss(train: Array, test: Array, seed: int) -> float:
    """Fit on `train`, a fifth of which is held out for stopping; return the mean loss on `test`."""
    torch.manual_seed(seed)
    mean, std = train.mean(axis=0), train.std(axis=0)
    rows, test_rows = (torch.tensor((part - mean) / std, dtype=torch.float32) for part in (train, test))
    held_out, rows = rows[torch.randperm(len(rows))].tensor_split([len(rows) // 5])
    flow = zuko.flows.NSF(train.shape[1], transforms=3)
    optimizer = torch.optim.Adam(flow.parameters(), lr=3e-3)
    best, best_state, misses = np.inf, copy.deepcopy(flow.state_dict()), 0
    while misses < PATIENCE:
        for batch in rows[torch.randperm(len(rows))].split(BATCH):
            optimizer.zero_grad()
            (-flow().log_prob(batch).mean()).backward()
            optimizer.step()
        with torch.no_grad():
            loss = -flow().log_prob(held_out).mean().item()
        misses += 1
        if loss < best:
            best, best_state, misses = loss, copy.deepcopy(flow.state_dict()), 0
    flow.load_state_dict(best_state)
    with torch.no_grad():
        return float(np.log(std).sum() - flow().log_prob(test_rows).mean().item())
