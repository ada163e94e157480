"""The text_classification master: its visible checks, its loading code, and one whole run."""

import importlib.metadata
import re
from pathlib import Path

import datasets
import nbformat
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from IPython.core.inputtransformer2 import TransformerManager

from autograder.authoring.run import run_notebook
from autograder.master.rubric import marking_guides
from autograder.sandbox.seeding import seed_all

MASTER = Path(__file__).parents[2] / "source/text_classification/text_classification.ipynb"
CELLS = {cell.id: cell for cell in nbformat.read(MASTER, as_version=4).cells}
GIVEN = [name for name, cell in CELLS.items() if "given" in cell.metadata.get("tags", [])]
BOW, ENCODE, LSTM, ATTENTION = EXERCISES = [
    "build_bow_matrix",
    "encode_texts",
    "LSTMClassifier",
    "scaled_dot_product_attention",
]


def run_cells(*names, **namespace):
    for name in [*GIVEN, *names]:
        exec(TransformerManager().transform_cell(CELLS[name].source), namespace)
    return namespace


def run_visible_check(exercise, *edits):
    """Run a visible check alone, on the solution after each (old, new) edit."""
    answer = CELLS[exercise].source
    for old, new in edits:
        assert old in answer
        answer = answer.replace(old, new)
    namespace = run_cells()
    seed_all(0)
    exec(answer, namespace)
    exec(CELLS[f"check_{exercise}"].source, namespace)


def test_the_points_are_those_that_the_introduction_promises():
    points = {name: cell.metadata.get("nbgrader", {}).get("points") for name, cell in CELLS.items()}
    assert [points[f"check_{exercise}"] for exercise in EXERCISES] == [10, 10, 25, 15]
    assert [points[name] for name in CELLS if name.startswith("reflection_")] == [5] * 8
    assert "| **60** | **40** |" in CELLS["title"].source


@pytest.mark.parametrize("number", range(1, 9))
def test_a_marking_guide_gives_each_question_its_stated_share_of_five_points(number):
    questions = re.findall(r"^\d\. .*\*\(([\d.]+) points?\)\*$", CELLS[f"questions_{number}"].source, re.M)
    guide = marking_guides("text_classification", {"cells": CELLS.values()})[f"reflection_{number}"]
    for part, points in enumerate(questions, start=1):
        assert sum(item.points for item in guide.items if item.group == f"Question {part}") == float(points)
    assert len(re.findall(r"^\d\. ", guide.model_answer, re.M)) == len(questions) == (5 if number == 8 else 4)
    assert sum(map(float, questions)) == 5


@pytest.mark.parametrize(
    ("exercise", "edits"),
    [
        *((exercise, []) for exercise in EXERCISES),
        (BOW, [("np.int32", "np.float32")]),
        (ENCODE, [("[PAD_ID] *", "[0] *")]),
        (LSTM, [("self.lstm", "self.rnn"), ("self.dropout(joined)", "joined")]),
        (LSTM, [("self.dropout(self.embedding(input_ids))", "self.embedding(input_ids)")]),
        (LSTM, [("batch_first=True, bidirectional", "bidirectional")]),
        (ATTENTION, [("return output, weights", "return np.float32(output), np.float32(weights)")]),
    ],
)
def test_a_visible_check_accepts_a_right_answer(exercise, edits, capsys):
    run_visible_check(exercise, *edits)
    assert capsys.readouterr().out.endswith(f"ready.\n{exercise} passes the visible checks.\n")


# The exercise, the edit that makes the mistake, and what the message must then say.
MISTAKES = {
    "presence for counts": (BOW, "counts[row, column] + 1", "1", "counts twice"),
    "split for the tokenizer": (BOW, "simple_tokenize(document)", "document.split()", "capitals"),
    "unknown token looked up": (BOW, "if token in vocab", "if True", "KeyError: 'rash'"),
    "dict order for columns": (BOW, "vocab[token]", "list(vocab).index(token)", "not its order"),
    "list for an array": (BOW, "return counts", "return counts.tolist()", "Expected: ndarray"),
    "transposed": (BOW, "return counts", "return counts.T", "shape (3, 2)"),
    "nothing returned": (BOW, "return counts", "pass", "NoneType"),
    "padded on the left": (ENCODE, "token_ids + padding", "padding + token_ids", "on the right"),
    "last tokens kept": (ENCODE, "[:max_len]", "[-max_len:]", "Keep the first"),
    "unknown token as padding": (ENCODE, "token, UNK_ID", "token, PAD_ID", "becomes UNK_ID"),
    "vocabulary changed": (ENCODE, "vocab.get", "vocab.setdefault", "unchanged arguments"),
    "padding counted": (ENCODE, "append(len(kept))", "append(max_len)", "before padding"),
    "float ids": (ENCODE, "rows, dtype=torch.long", "rows, dtype=torch.float", "torch.float32"),
    "no padding index": (LSTM, ", padding_idx=PAD_ID", "", "'padding_idx': None"),
    "one direction": (LSTM, ", bidirectional=True", "", "'bidirectional': False"),
    "narrow linear layer": (LSTM, "Linear(2 * hidden_dim", "Linear(hidden_dim", "'in_features': 3"),
    "not packed": (LSTM, "self.lstm(packed)", "self.lstm(embedded)", "must not read padding"),
    "sorted lengths assumed": (LSTM, ", enforce_sorted=False", "", "enforce_sorted"),
    "empty text refused": (LSTM, ".clamp(min=1)", "", "0 counts as 1"),
    "lengths changed": (LSTM, ".clamp(", ".clamp_(", "in place"),
    "cell state": (LSTM, "(final_hidden, _)", "(_, final_hidden)", "not the cell states"),
    "directions swapped": (LSTM, "[0], final_hidden[1]", "[1], final_hidden[0]", "forward before backward"),
    "no sigmoid": (LSTM, "torch.sigmoid(logits)", "logits", "the sigmoid"),
    "every axis squeezed": (LSTM, "squeeze(1)", "squeeze()", "shape ()"),
    "no dropout": (LSTM, "nn.Dropout(dropout)", "nn.Identity()", "Apply dropout"),
    "gradient cut": (LSTM, "self.dropout(joined)", "self.dropout(joined.detach())", "no gradient"),
    "not scaled": (ATTENTION, " / math.sqrt(K.shape[1])", "", "divided by 2"),
    "scaled by the number of keys": (ATTENTION, "K.shape[1]", "K.shape[0]", "length of one key"),
    "softmax over queries": (ATTENTION, "sum(axis=1", "sum(axis=0", "each row adds up to 1"),
    "keepdims forgotten": (ATTENTION, "sum(axis=1, keepdims=True)", "sum(axis=1)", "keepdims"),
    "not shifted": (ATTENTION, "np.exp(shifted)", "np.exp(scores)", "nan"),
    "one shift for all rows": (ATTENTION, "max(axis=1, keepdims=True)", "max()", "its own largest"),
    "results swapped": (ATTENTION, "return output, weights", "return weights, output", "first"),
}


@pytest.mark.parametrize(("exercise", "old", "new", "telling"), MISTAKES.values(), ids=MISTAKES)
def test_a_visible_check_explains_a_typical_mistake(exercise, old, new, telling):
    with pytest.raises(AssertionError) as failure:
        run_visible_check(exercise, (old, new))
    message = str(failure.value)
    assert re.search(rf"Called: .*{exercise}\(.*\nGot: +\S.*\nExpected: \S.*\nHint: +\S", message, re.S)
    assert telling in message
    assert len(failure.value._render_traceback_()) <= 14  # the lines that Jupyter shows


def test_a_wrong_result_is_laid_out_for_the_student():
    with pytest.raises(AssertionError) as failure:
        run_visible_check(BOW, ("counts[row, column] + 1", "1"))
    assert str(failure.value).splitlines() == [
        "build_bow_matrix is not right yet.",
        "Called:   build_bow_matrix(['no fever no cough'], {'fever': 0, 'no': 1, 'cough': 2})",
        "Got:      [[1, 1, 1]]",
        "Expected: [[1, 2, 1]]",
        "Hint:     A token that occurs twice counts twice.",
    ]


HUB_CARD = """---
configs:
- config_name: plain_text
  default: true
  data_files:
  - {split: train, path: plain_text/train-*}
  - {split: test, path: plain_text/test-*}
  - {split: unsupervised, path: plain_text/unsupervised-*}
---
"""


@pytest.fixture
def hub_files(tmp_path, monkeypatch):
    """Synthetic reviews with the layout and schema of the hub's; `datasets` prefers a folder of that name."""
    folder = tmp_path / "stanfordnlp/imdb/plain_text"
    folder.mkdir(parents=True)
    (folder.parent / "README.md").write_text(HUB_CARD)
    schema = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["neg", "pos"]))
    for split, labels in [
        ("train", [0] * 500 + [1] * 500),
        ("test", [0] * 50 + [1] * 50),
        ("unsupervised", [-1] * 50),
    ]:
        texts = [f"{split}<br />{row}" for row in range(len(labels))]
        if split == "test":
            texts[0] = "train<br />0"
        table = datasets.Dataset.from_dict({"text": texts, "label": labels}, features=schema)
        table.to_parquet(folder / f"{split}-00000-of-00001.parquet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return folder


@pytest.fixture
def load_reviews():
    names = {"pd": pd, "importlib": importlib, "load_dataset": datasets.load_dataset, "SEED": 42}
    return run_cells("load_reviews", **names)["load_reviews"]


def test_hub_reviews_are_cleaned_and_split_by_blocks(hub_files, load_reviews):
    train, validation, test = load_reviews("hub", 800, 200, 99)
    assert set(train.text) == {f"train {row}" for row in [*range(400), *range(500, 900)]}
    assert set(validation.text) == {f"train {row}" for row in [*range(400, 500), *range(900, 1000)]}
    assert set(test.text) == {f"test {row}" for row in range(1, 100)}
    assert train.label.tolist() == [int(int(text.split()[1]) >= 500) for text in train.text]
    assert 0.3 < train.label.head(100).mean() < 0.7, "the small training sets are prefixes of this one"


def test_package_reviews_fill_three_separate_balanced_sets_at_full_size(load_reviews):
    sets = load_reviews("package", 8000, 1000, 1000)
    assert [len(reviews) for reviews in sets] == [8000, 1000, 1000]
    assert pd.concat(sets).text.nunique() == 10_000
    assert np.allclose([reviews.label.mean() for reviews in sets], 0.5, atol=0.05)


def test_a_failed_hub_load_names_the_setting(hub_files, load_reviews):
    (hub_files / "train-00000-of-00001.parquet").write_bytes(b"cut short")
    with pytest.raises(RuntimeError, match=r"set REVIEWS \(or LAB_REVIEWS\) to 'package'"):
        load_reviews("hub", 8, 2, 2)


def test_an_unknown_source_names_the_setting(load_reviews):
    with pytest.raises(ValueError, match=r"LAB_REVIEWS\) is 'imdb'. Choose hub or package"):
        load_reviews("imdb", 8, 2, 2)


def test_a_failed_model_load_names_the_setting(tmp_path):
    with pytest.raises(RuntimeError, match=r"set ENCODER \(or LAB_ENCODER\)"):
        run_cells("subwords_demo", transformers=transformers, ENCODER=str(tmp_path))


@pytest.mark.parametrize(("has_gpu", "profile"), [(True, "full"), (False, "cpu")])
def test_the_default_profile_follows_the_hardware(has_gpu, profile, monkeypatch, capsys):
    for variable in ["LAB_PROFILE", "LAB_REVIEWS", "LAB_ENCODER"]:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    run_cells("settings", "profile")
    assert re.search(rf"Profile: {profile} .* Reviews: hub ", capsys.readouterr().out)


def test_an_unknown_profile_names_the_setting(monkeypatch):
    monkeypatch.setenv("LAB_PROFILE", "gpu")
    with pytest.raises(ValueError, match=r"LAB_PROFILE\) is 'gpu'. Choose auto, full, cpu or smoke"):
        run_cells("settings", "profile")


@pytest.mark.slow
def test_the_master_runs_in_the_smoke_profile(tmp_path, monkeypatch):
    monkeypatch.delenv("LAB_ENCODER", raising=False)
    variables = {"LAB_PROFILE": "smoke", "LAB_REVIEWS": "package", "OMP_NUM_THREADS": "1"}
    cells = [cell for cell in run_notebook(MASTER, tmp_path, variables).cells if cell.cell_type == "code"]
    printed = {cell.id: "".join(output.get("text", "") for output in cell.outputs) for cell in cells}

    for name, line in [
        ("settings", "Nothing to install."),
        ("profile", "Profile: smoke"),
        ("profile", "Reviews: package | Encoder: distilbert/distilbert-base-uncased"),
        ("tokenize_demo", "Same tokens in the first two notes: True\nSame order: False"),
        ("vocabulary_demo", "the patient has heart failure not pneumonia"),
        ("vocabulary_demo", "patient has <UNK> <PAD> <PAD> <PAD> <PAD>"),
        ("subwords_demo", "hyper ##kal ##emia\nhypokalemia    h ##yp ##oka ##lem ##ia"),
        ("data_examples", "300 training, 32 validation and 32 test reviews"),
        ("bow_demo", "The two notes get the same row: True"),
        ("baselines", "TF-IDF + boosting"),
        ("neighbours_demo", "positive   negative,"),
        ("neighbours_demo", "stroking, caress"),
        ("real_attention", "Your weights match the model's: True"),
        ("real_attention", "Same output with keys and values reversed: True"),
        ("fine_tuning", "66,955,010 parameters, of which we train 7,680,002"),
        ("equal_labels", "Trained on the same 16 reviews"),
        *((f"check_{exercise}", "passes the visible checks") for exercise in EXERCISES),
    ]:
        assert line in printed[name]

    intervals = re.findall(r"labels\) +(\d\.\d+) +\((\d\.\d+) to (\d\.\d+)\)", printed["test_intervals"])
    assert len(intervals) == 5
    assert all(float(low) < float(auroc) < float(high) for auroc, low, high in intervals)
    assert re.search(r"Counts \+ logistic +(0\.\d+) +\1\n", printed["order_probe"])

    drawn = [cell.id for cell in cells if any("image/png" in out.get("data", {}) for out in cell.outputs)]
    assert drawn == [name for name in CELLS if name.endswith("_figure")]
    assert len(drawn) == 11
    assert [cell.id for cell in cells if any(out.get("name") == "stderr" for out in cell.outputs)] == []
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".html", ".ipynb"]
