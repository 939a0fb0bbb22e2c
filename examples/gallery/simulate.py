"""Writes each program's JSON file of simulated data. `EFFECTS` holds the truth."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

EFFECTS = {"crossed": 0.05, "logistic": 0.7, "crossover": -3.0, "weibull": -0.5}
Data = dict[str, Any]


def crossed(rng: np.random.Generator, effect: float) -> Data:
    participant, item, treated = (each.ravel() for each in np.indices((24, 16, 2)))
    levels = rng.normal(6.3, 0.2, 24)[participant] + rng.normal(0, 0.1, 16)[item]
    effects = rng.normal(effect, 0.04, 24)[participant]
    rt = rng.lognormal(levels + (treated - 0.5) * effects, 0.2).round()
    design = {"participant": participant + 1, "item": item + 1, "condition": treated - 0.5}
    return {"N": len(rt), "participants": 24, "items": 16, **design, "rt": rt}


def logistic(rng: np.random.Generator, effect: float) -> Data:
    treated, baseline = np.resize([1, 0], 400), rng.normal(size=400).round(2)
    improved = rng.binomial(1, special.expit(-0.5 + baseline + effect * treated))
    return {"N": 400, "treated": treated, "baseline": baseline, "improved": improved}


def crossover(rng: np.random.Generator, effect: float) -> Data:
    later, levels = np.resize([1, 0], 30), rng.normal(140, 12, 30)
    first = rng.normal(levels + effect * (1 - later), 4).round()
    second = rng.normal(levels - 2 + effect * later, 4).round()
    return {"N": 30, "first": first, "second": second, "treated_second": later}


def weibull(rng: np.random.Generator, effect: float) -> Data:
    treated, shape = np.resize([1, 0], 400), 1.3
    times = (rng.exponential(size=400) / np.exp(-1.2 + effect * treated)) ** (1 / shape)
    ends = rng.uniform(2, 5, 400)
    years = np.minimum(times, ends).round(3) + 0.001
    return {"N": 400, "treated": treated, "years": years.round(3), "event": 1 * (times < ends)}


if __name__ == "__main__":
    for simulate in (crossed, logistic, crossover, weibull):
        name = simulate.__name__
        data = simulate(np.random.default_rng(1), EFFECTS[name])
        lines = [f'  "{key}": {json.dumps(np.asarray(v).tolist())}' for key, v in data.items()]
        Path(__file__).with_name(f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
