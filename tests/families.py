"""One small model of each kind, by a readable name."""

import numpy as np
import pandas as pd

from knothe import (
    AdaptiveMap,
    BoundedModel,
    HierarchicalMapParams,
    HierarchicalTriangularMap,
    MapParams,
    Reference,
    TriangularMap,
    compose,
)
from knothe.auto import AutoModel
from knothe.tt import TTDensity, TTParams
from oracles import banana, normals

COLUMNS = ["größe", "<b>y</b>"]
ROWS = pd.DataFrame(banana(normals(600)) * [2.0, 0.5] + [10.0, -1.0], columns=COLUMNS)
POSITIVE = pd.DataFrame(np.exp(banana(normals(600)) / [1, 2]), columns=COLUMNS)
CLUSTERS = pd.DataFrame(
    np.vstack([normals(300) @ [[1, 0.9], [0, 0.2]], normals(300, seed=1) @ [[1, -0.9], [0, 0.2]] + 4]),
    columns=COLUMNS,
)


def _composed():
    first = TriangularMap(ROWS, MapParams.robust(2)).train()
    return compose(first, TTDensity(first.evaluate(ROWS), TTParams(2, 8)).train())


def _induced():
    other = TriangularMap(banana(normals(500, seed=1), bend=0.2), MapParams(2)).train()
    return TriangularMap(ROWS, MapParams(2), reference=Reference.from_map(other))


UNTRAINED = {
    "published map": lambda: TriangularMap(ROWS, MapParams(3)),
    "robust map": lambda: TriangularMap(ROWS, MapParams.robust(5)),
    "map to an induced reference": _induced,
    "adaptive map": lambda: AdaptiveMap(ROWS),
    "hierarchical map": lambda: HierarchicalTriangularMap(
        [ROWS, banana(normals(900, seed=2), bend=0.3)], HierarchicalMapParams([MapParams.robust(2)] * 2)
    ),
    "bounded map": lambda: BoundedModel(
        POSITIVE, [(0, None), (0, 100)], lambda rows: TriangularMap(rows, MapParams.robust(3))
    ),
    "tensor train": lambda: TTDensity(ROWS, TTParams(4, 12)),
    "tensor train, triangular chain": lambda: TTDensity(ROWS, TTParams(2, 10, ("warp", "poly"))),
    "tensor train, mixing chain": lambda: TTDensity(ROWS, TTParams(2, 10, ("affine", "shear"))),
    "automatic choice": lambda: AutoModel(ROWS),
    "automatic choice, clusters": lambda: AutoModel(CLUSTERS),
    "automatic choice, reordered and positive": lambda: AutoModel(POSITIVE, condition_on=COLUMNS[1]),
}
TRAINED = {name: (lambda build=build: build().train()) for name, build in UNTRAINED.items()}
TRAINED["composition"] = _composed
