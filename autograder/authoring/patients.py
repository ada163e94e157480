"""Synthetic hospital stays, for the lab that `autograder new --data` starts."""

import datetime

import numpy as np

_WARDS = {"cardiology": 0.5, "general": 0.0, "surgery": -0.5}  # with what each adds to the log odds


def synthetic_patients(count: int, seed: int, first_id: int = 1001) -> bytes:
    """Return a CSV file. About a fifth are readmitted, and an eighth have no creatinine value."""
    rng = np.random.default_rng(seed)
    lines = ["patient,admitted,ward,age,creatinine,prior_stays,readmitted"]
    for patient in range(first_id, first_id + count):
        admitted = datetime.date(2025, 1, 1) + datetime.timedelta(int(rng.integers(365)))
        ward = str(rng.choice(list(_WARDS)))
        age, stays = int(np.clip(rng.normal(64, 14), 18, 99)), int(rng.poisson(1))
        creatinine = rng.lognormal(0.1, 0.4)
        log_odds = -2 + 0.06 * (age - 64) + 1.2 * (creatinine - 1.2) + 0.8 * (stays - 1) + _WARDS[ward]
        readmitted = int(rng.random() < 1 / (1 + np.exp(-log_odds)))
        measured = f"{creatinine:.2f}" if rng.random() > 1 / 8 else ""
        lines.append(f"{patient},{admitted},{ward},{age},{measured},{stays},{readmitted}")
    return "\n".join([*lines, ""]).encode()
