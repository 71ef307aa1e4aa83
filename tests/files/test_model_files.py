import io
import json
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import knothe
from knothe import MapParams, Reference, TriangularMap, load
from knothe.core.archive import archive_bytes
from knothe.data import TARGETS, Samples
from knothe.tt import TTDensity, TTParams

QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=150)
NAMES = ("<b>é</b>", "a\"b'c")
ROWS = Samples(TARGETS["banana"].sample(150, 0), NAMES)
FAMILIES = (
    "map",
    "robust",
    "adaptive",
    "bounded",
    "fidelities",
    "induced",
    "scipy",
    "tt",
    "composed",
    "auto",
)


@cache
def build_models():
    def robust(rows, **options):
        return TriangularMap(rows, MapParams.robust(total_order=2), **options)

    fidelities = knothe.HierarchicalMapParams(fidelity_map_params=[MapParams(total_order=2)] * 2)
    first = robust(ROWS).train()
    return {
        "map": TriangularMap(ROWS, MapParams(total_order=2)).train(),
        "robust": first,
        "adaptive": knothe.AdaptiveMap(ROWS).train(),
        "bounded": knothe.BoundedModel(ROWS, {NAMES[1]: (-9, None)}, robust).train(),
        "fidelities": knothe.HierarchicalTriangularMap([ROWS, ROWS], fidelities).train(),
        "induced": robust(ROWS, reference=Reference.from_map(first)),
        "scipy": robust(ROWS, reference=Reference.from_scipy([stats.t(5), stats.norm()])),
        "tt": TTDensity(ROWS, TTParams(rank=2, basis_size=6, transforms=("warp", "poly"))).train(),
        "composed": knothe.compose(first, robust(first.evaluate(ROWS)).train()),
        "auto": knothe.fit(ROWS, condition_on=[NAMES[1]]),
    }


@pytest.fixture(scope="module")
def models():
    return build_models()


@cache
def saved(family):
    return archive_bytes(build_models()[family])


def unpack(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(members.pop("model.json")), members


def pack(manifest, members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {"model.json": json.dumps(manifest), **members}.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def places(node):
    """Every (container, key) in a JSON tree."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def assert_refused_or_working(content):
    try:
        model = load(content)
    except ValueError as error:
        assert str(error).startswith("The file ")
    else:
        with np.errstate(all="ignore"):
            assert model.pullback_logpdf(model.sample(5, 0)).shape == (5,)
        assert repr(model) and load(archive_bytes(model)).columns == model.columns


FRESH_PROCESS = """
import sys, numpy as np
from pathlib import Path
from knothe import load

assert not {"torch", "pandas", "pyarrow", "scipy.stats"} & set(sys.modules)
for path in Path(sys.argv[1]).glob("*.knothe"):
    model = load(path)
    samples = model.sample(20, 1)
    logpdf = model.pullback_logpdf(samples)
    np.savez(path.with_suffix(""), samples, logpdf, model.columns, type(model).__name__)
"""


def test_a_fresh_process_gives_identical_densities_and_samples(models, tmp_path):
    for family, model in models.items():
        model.save(tmp_path / f"{family}.knothe")
    subprocess.run([sys.executable, "-c", FRESH_PROCESS, tmp_path], check=True, timeout=120)
    for family, model in models.items():
        samples, logpdf, columns, kind = np.load(tmp_path / f"{family}.npz").values()
        assert np.array_equal(samples, model.sample(20, 1)), family
        assert np.array_equal(logpdf, model.pullback_logpdf(samples)), family
        assert tuple(columns) == NAMES and kind == type(model).__name__


@pytest.mark.parametrize("family", FAMILIES)
def test_a_loaded_model_saves_the_same_bytes(family):
    assert archive_bytes(load(saved(family))) == saved(family)


def test_a_failed_save_leaves_the_old_file_and_no_other(models, tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("No space left on device")

    path = tmp_path / "model.knothe"
    models["map"].save(path)
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        models["tt"].save(path)
    assert list(Path(tmp_path).iterdir()) == [path] and path.read_bytes() == saved("map")


def test_foreign_newer_and_cut_off_files_say_so():
    manifest, members = unpack(saved("map"))
    causes = [
        (b"", "not a Knothe model"),
        (b"\x80\x04K\x01.", "not a Knothe model"),
        (pack({"format": "other"}, {}), "not a Knothe model"),
        (pack({**manifest, "version": 2}, members), "newer Knothe: it has format version 2"),
        (pack({**manifest, "root": {"kind": "os.system", "state": {}}}, members), "'os.system' is unknown"),
        (pack({**manifest, "root": [{"array": 0}] * 2}, members), "used twice"),
        (pack({**manifest, "root": 3}, members), "expected a model"),
        (pack(manifest, {}), "arrays/0.npy"),
        (pack(manifest, {**members, "arrays/0.npy": npy(np.array([None, 1]))}), "got object"),
        (pack(manifest, {**members, "arrays/0.npy": npy([0, np.nan])}), "NaN"),
        (pack(manifest, {**members, "arrays/0.npy": npy([0, np.inf])}), "finite"),
        (pack(manifest, {**members, "arrays/0.npy": npy(np.zeros(3))}), "for each column"),
        *((saved("map")[:length], "cut off") for length in range(2, len(saved("map")), 211)),
    ]
    for content, cause in causes:
        with pytest.raises(ValueError, match=cause):
            load(content)


@QUICK
@given(st.sampled_from(FAMILIES), st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), max_size=3))
def test_mutated_bytes(family, edits):
    content = bytearray(saved(family))
    for place, byte in edits:
        content[-place % len(content)] = byte
    assert_refused_or_working(bytes(content))


ODD_VALUES = [None, True, -1, 0, 1, 3, 10**9, 10**400, 0.5, -1e300, float("nan"), "x", "", [], [[]], [1], {}]
ODD_VALUES += [{"float": "inf"}, {"dict": {}}, {"array": 10**6}, {"kind": "model", "state": {}}]


@settings(QUICK, max_examples=300)
@given(st.sampled_from(FAMILIES), st.integers(0, 10**6), st.sampled_from([*ODD_VALUES, ...]))
def test_mutated_json(family, place, value):
    manifest, members = unpack(saved(family))
    everywhere = list(places(manifest))
    node, key = everywhere[place % len(everywhere)]
    if value is ...:
        del node[key]
    else:
        node[key] = value
    assert_refused_or_working(pack(manifest, members))


ARRAY_CHANGES = [
    lambda a: a[:-1],
    lambda a: a[..., :0],
    lambda a: a[None],
    lambda a: a[::-1],
    lambda a: -a,
    lambda a: a * 0,
    lambda a: a * np.int64(10**9),
    lambda a: a + 0.5,
    lambda a: a > 0,
    lambda a: a.astype(np.float16),
    lambda a: np.where(a == a.flat[-1], np.inf, a),
]


@QUICK
@given(st.sampled_from(FAMILIES), st.integers(0, 1000), st.sampled_from(ARRAY_CHANGES))
def test_mutated_arrays(family, place, change):
    manifest, members = unpack(saved(family))
    name = list(members)[place % len(members)]
    array = np.load(io.BytesIO(members[name]))
    members[name] = npy(change(array) if array.size else array)
    assert_refused_or_working(pack(manifest, members))
