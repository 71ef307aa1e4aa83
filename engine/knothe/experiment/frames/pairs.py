"""Many columns at once: a pair plot, and figures for each coordinate."""

from itertools import combinations

import numpy as np

from knothe.core.arrays import Array
from knothe.diagnostics import Coordinate, coordinate_figures
from knothe.experiment.frames.frame import Axis, Frame, lines, xy
from knothe.experiment.frames.quality import held_out_scores
from knothe.experiment.frames.scene import window
from knothe.experiment.run import Iterate
from knothe.experiment.sources import spread

MAX_COLUMNS = 6
POINTS = 300
HISTOGRAM_ROWS, BINS = 3000, 24
GAP = 0.04


def _cell(across: Array, up: Array, column: int, row: int, count: int) -> Array:
    """Points of the unit square, put in their cell. Rows count from the top."""
    unit = np.column_stack([across, up])
    unit = unit[((unit >= 0) & (unit <= 1)).all(axis=1)]
    return GAP + (1 - 2 * GAP) * unit + [column, count - 1 - row]


def pairs_frame(iterate: Iterate, first: int = 0) -> Frame:
    """Marginals of the data and of the model's samples, for a few columns from `first` on."""
    dataset = iterate.dataset
    shown = list(range(dataset.dim))[max(min(first, dataset.dim - MAX_COLUMNS), 0) :][:MAX_COLUMNS]
    count, data = len(shown), spread(dataset.train, HISTOGRAM_ROWS)[:, shown]
    low, high = np.array([(axis.low, axis.high) for axis in (window("", column) for column in data.T)]).T
    sets = {"data": data, "model": iterate.model.sample(HISTOGRAM_ROWS, 0)[:, shown]}
    units = {name: (rows - low) / (high - low) for name, rows in sets.items()}
    shares = {
        name: np.array([np.histogram(column, BINS, (0, 1))[0] / len(unit) for column in unit.T])
        for name, unit in units.items()
    }
    tallest, edges = np.maximum(*shares.values()).max(axis=1), np.linspace(0, 1, BINS + 1).repeat(2)[1:-1]
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    layers = {
        "cells": lines(
            [_cell(square[:, 0], square[:, 1], i, j, count) for j in range(count) for i in range(j + 1)]
        )
    }
    for name, unit in units.items():
        few = spread(unit, min(POINTS * (3 if count < 3 else 1), len(data)))
        cells = [_cell(few[:, i], few[:, j], i, j, count) for i, j in combinations(range(count), 2)]
        layers[name] = xy(np.concatenate(cells) if cells else [])
        heights = 0.95 * shares[name] / tallest[:, None]
        layers[f"{name} histogram"] = lines(
            [_cell(edges, heights[k].repeat(2), k, k, count) for k in range(count)]
        )
    names = tuple(dataset.columns[k] for k in shown)
    caption = (
        "Marginals of each column and each pair. The model's samples should cover the data, and no more."
    )
    return Frame(Axis("", 0, count, ticks=names), Axis("", 0, count, ticks=names[::-1]), layers, caption)


def coordinates(iterate: Iterate) -> tuple[Coordinate, ...]:
    """How Gaussian each coordinate of the held-out rows is after the map."""
    return coordinate_figures(held_out_scores(iterate), iterate.dataset.columns)
