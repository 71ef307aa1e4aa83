"""The controls of an experiment."""

from knothe.data import TARGETS
from knothe.experiment import FAMILIES, Experiment
from knothe_app.components import Controls

LOOKS = {"family": "buttons", "n_samples": "log", "seed": "number", "drawing": "pad"}


def target_controls(experiment: Experiment) -> Controls:
    def sections() -> dict[str, list[str]]:
        target = TARGETS.get(experiment.target)
        shown = {
            "target": True,
            "drawing": experiment.target == "draw",
            "n_samples": experiment.target == "draw" or bool(target and target.logpdf),
            "dim": bool(target and target.any_dim),
        }
        return {"Target": [name for name, wanted in shown.items() if wanted]}

    return Controls(experiment, sections, LOOKS)


def model_controls(experiment: Experiment, heading: str = "Model") -> Controls:
    def sections() -> dict[str, list[str]]:
        family = FAMILIES[experiment.family]
        plain = [name for name in family.settings if name not in family.advanced]
        return {heading: ["family", *plain], "Advanced": [*family.advanced, "seed"]}

    return Controls(experiment, sections, LOOKS, folded=["Advanced"])
