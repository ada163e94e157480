"""An assignment as a course on nbgrader would write it, on synthetic hospital stays, and a class for it."""

import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import pandas as pd
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from autograder.files import write_whole
from benchmarks.synthetic import WRONG_SHARE

LAB, NOTEBOOK = "readmission", "risk"
_STAYS = 2000
_CONFIG = """import os, sysconfig

os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")  # nbgrader runs `alembic`
c.CourseDirectory.course_id = "health"
"""
_SETUP = """import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

stays = pd.read_csv("data/stays.csv", parse_dates=["admitted"])
stays.head()"""


@dataclass(frozen=True)
class _Part:
    name: str
    task: str
    solution: str
    mistake: tuple[str, str]  # a piece of the solution, and what a wrong answer has in its place
    visible: str
    hidden: str


_PARTS = [
    _Part(
        "clean",
        "Make `clean`: the stays without repeated rows, with the median for each missing creatinine.",
        'clean = stays.drop_duplicates()\nclean = clean.fillna({"creatinine": clean["creatinine"].median()})',
        (".median()", ".mean()"),
        f"assert len(clean) == {_STAYS}\nassert clean.notna().all().all()",
        'assert clean["creatinine"].median() == stays.drop_duplicates()["creatinine"].median()',
    ),
    _Part(
        "rates",
        "Make `rates`: each ward's share of readmissions, the highest first.",
        'rates = clean.groupby("ward")["readmitted"].mean().sort_values(ascending=False)',
        ("ascending=False", "ascending=True"),
        "assert len(rates) == 4 and rates.between(0, 1).all()",
        "assert rates.is_monotonic_decreasing",
    ),
    _Part(
        "split",
        "Encode the ward as dummy columns, and hold out a quarter of the stays, with `random_state=0`.",
        'X = pd.get_dummies(clean[["age", "days", "creatinine", "ward"]], dtype=float)\n'
        'y = clean["readmitted"]\n'
        "X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=0)",
        ("test_size", "train_size"),
        "assert X_train.shape[1] == 7",
        f"assert len(X_test) == {_STAYS // 4} and X_train.index.intersection(X_test.index).empty",
    ),
    _Part(
        "model",
        "Fit `model`, a logistic regression on scaled features, and put its test AUC in `auc`.",
        "model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)\n"
        "auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])",
        ("predict_proba(X_test)[:, 1]", "predict(X_test)"),
        "assert 0.5 < auc < 1",
        "assert np.isclose(auc, roc_auc_score(y_test, model.decision_function(X_test)))",
    ),
    _Part(
        "folds",
        "Put the model's AUC in each of five folds of the training set in `folds`.",
        'folds = cross_val_score(model, X_train, y_train, cv=5, scoring="roc_auc")',
        ("cv=5", "cv=3"),
        "assert min(folds) > 0.5",
        "assert len(folds) == 5",
    ),
]


def write_course(root: Path) -> None:
    cells = [_cell(new_code_cell(_SETUP), "setup", locked=True)]
    for part in _PARTS:
        answer = f"### BEGIN SOLUTION\n{part.solution}\n### END SOLUTION"
        tests = f"{part.visible}\n### BEGIN HIDDEN TESTS\n{part.hidden}\n### END HIDDEN TESTS"
        cells += [
            new_markdown_cell(part.task),
            _cell(new_code_cell(answer), part.name, solution=True),
            _cell(new_code_cell(tests), f"test_{part.name}", grade=True, locked=True, points=2),
        ]
    cells.append(new_markdown_cell("Would you use this model on a ward? Say why."))
    cells.append(_cell(new_markdown_cell("Not yet."), "use", grade=True, solution=True, points=2))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    folder = root / "source" / LAB
    master = new_notebook(cells=cells, metadata={"kernelspec": kernel})
    write_whole(folder / f"{NOTEBOOK}.ipynb", nbformat.writes(master))
    write_whole(folder / "data" / "stays.csv", _stays().to_csv(index=False))
    write_whole(root / "nbgrader_config.py", _CONFIG)


def write_submissions(root: Path, size: int) -> list[str]:
    """Fill submitted/ with the released files, answered. Returns the students."""
    rng, students = random.Random(0), [f"s{number:04}" for number in range(size)]
    for student in students:
        answers = {"use": "A synthetic answer."}
        for part in _PARTS:
            code = part.solution.replace(*part.mistake) if rng.random() < WRONG_SHARE else part.solution
            answers[part.name] = f"# {student}\n{code}"  # unlike any other, so that no result can be reused
        folder = shutil.copytree(root / "release" / LAB, root / "submitted" / student / LAB)
        notebook = json.loads((folder / f"{NOTEBOOK}.ipynb").read_bytes())
        for cell in notebook["cells"]:
            cell["source"] = answers.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), cell["source"])
        write_whole(folder / f"{NOTEBOOK}.ipynb", json.dumps(notebook))
    return students


def _cell(cell: Any, name: str, **role: object) -> Any:
    flags = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
    cell.metadata["nbgrader"] = {**flags, "grade_id": name, **role}
    return cell


def _stays() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    age, days = rng.integers(18, 95, _STAYS), rng.poisson(4, _STAYS) + 1
    creatinine = rng.lognormal(0, 0.4, _STAYS).round(2)
    risk = 1 / (1 + np.exp(5.5 - 0.04 * age - 0.2 * days - creatinine))
    stays = pd.DataFrame(
        {
            "stay": range(_STAYS),
            "admitted": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 365, _STAYS), "D"),
            "ward": rng.choice(["cardiology", "geriatrics", "oncology", "surgery"], _STAYS),
            "age": age,
            "days": days,
            "creatinine": np.where(rng.random(_STAYS) < 0.1, np.nan, creatinine),
            "readmitted": (rng.random(_STAYS) < risk).astype(int),
        }
    )
    return pd.concat([stays, stays.head(40)])
