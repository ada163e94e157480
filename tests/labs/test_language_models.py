"""The language_models master: a whole run, its settings and loaders, and its visible checks."""

import bz2
import gzip
import json
import lzma
import re
from pathlib import Path

import nbformat
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from autograder.authoring.run import run_notebook
from autograder.master.rubric import marking_guides
from autograder.sandbox.seeding import seed_all

MASTER = Path(__file__).parents[2] / "source" / "language_models" / "language_models.ipynb"
CELLS = {cell.id: cell for cell in nbformat.read(MASTER, as_version=4).cells}
GIVEN = [name for name in CELLS if name.startswith("given_")]
EXERCISES = [name.removeprefix("check_") for name in CELLS if name.startswith("check_")]
TEXTS = [f"Sjögren syndrome was found in {number} patients." for number in range(120)]


def run_cells(*names):
    namespace = {}
    for name in (*GIVEN, *names):
        exec(CELLS[name].source, namespace)
    return namespace


@pytest.fixture(scope="module")
def lab():
    return run_cells("libraries", "corpus_loaders", "word_tokenizer", "pretrained_loader", "quantized_loader")


@pytest.mark.slow
def test_the_master_runs_in_the_smoke_profile(tmp_path):
    # One thread: tests run side by side, and idle OpenMP threads spin.
    env = {"LAB_PROFILE": "smoke", "LAB_CORPUS": "reviews", "LAB_MODEL": "auto", "OMP_NUM_THREADS": "1"}
    cells = [cell for cell in run_notebook(MASTER, tmp_path, env).cells if cell.cell_type == "code"]
    printed = {cell.id: "".join(output.get("text", "") for output in cell.outputs) for cell in cells}
    drawn = {cell.id for cell in cells for output in cell.outputs if "image/png" in output.get("data", {})}

    def numbers(cell, pattern):
        return [float(number.replace(",", "")) for number in re.findall(pattern, printed[cell], re.M)]

    assert printed["install"] == ""
    assert re.search(r"Profile: +smoke.*\nCorpus: +reviews\n.*distilgpt2 in Section 5", printed["settings"])
    for name in EXERCISES:
        assert printed[f"check_{name}"] == f"{name} passes the visible checks.\n"
    assert drawn == {name for name in CELLS if name.startswith("plot_")}
    assert "Training: 196 documents" in printed["load_corpus"]

    unmatched = numbers("many_positions", r"(\d+)%")
    assert unmatched == sorted(unmatched) and unmatched[0] == 0 and unmatched[7] > 80
    (bigram,) = numbers("ngram_perplexity", r"^n = 2 .* (\S+)$")
    (five_gram,) = numbers("ngram_perplexity", r"^n = 5 .* (\S+)$")
    assert bigram < five_gram
    singular, plural = re.findall(r"___(.*)", printed["agreement"])
    assert singular.split() == plural.split()
    assert re.search(r"causal mask( +0\.000){7} +[1-9]", printed["run_block"])
    assert numbers("plot_nucleus", r"draws (\d+) of") == [2, 5, 8]
    assert "the doctors found that the patient" in " ".join(printed["drive_model"].split())

    assert "Parameters: 81,912,576" in printed["load_model"]
    assert "BioMedLM's tokenizer is left out" in printed["compare_tokenizers"]
    assert " ".join(printed["generate_cases"].split()).count("with chest pain and") == 5
    ranked = numbers("rank_sentences", r"^ +([\d,.]+)  ")
    assert len(ranked) == 6 and ranked == sorted(ranked)
    in_float32 = numbers("bits_per_byte", r"^ +\d+ +(\S+) ")[6:]
    assert in_float32 == pytest.approx([46.0, 234.0, 75.8, 569.9, 713.7, 628.0], rel=2e-3)


def test_the_points_are_those_that_the_introduction_announces():
    points = {name: cell.metadata.get("nbgrader", {}).get("points", 0) for name, cell in CELLS.items()}
    assert [points[f"check_{name}"] for name in EXERCISES] == [5, 25, 10, 10, 10, 2, 5, 13, 10, 5]
    assert [points[f"reflection_{number}"] for number in range(1, 6)] == [5] * 5
    assert "worth 95 points and the five reflections 25" in CELLS["title"].source


@pytest.mark.parametrize("number", range(1, 6))
def test_a_marking_guide_shares_out_the_points_of_its_questions(number):
    asked = re.findall(r"\*\((\d) points?\)\*", CELLS[f"questions_{number}"].source)
    guide = marking_guides("language_models", {"cells": CELLS.values()})[f"reflection_{number}"]
    for part, points in enumerate(asked, start=1):
        assert sum(item.points for item in guide.items if item.group == f"Question {part}") == int(points)
    assert sum(map(int, asked)) == 5


@pytest.mark.parametrize(
    ("hardware", "env", "profile", "model"),
    [
        ("cuda", {}, "full", "stanford-crfm/BioMedLM"),
        ("cpu", {}, "cpu", "openai-community/gpt2"),
        ("cpu", {"LAB_PROFILE": "full"}, "full", "openai-community/gpt2"),
        ("cuda", {"LAB_MODEL": "models/mine"}, "full", "models/mine"),
    ],
)
def test_the_settings_follow_the_hardware_and_the_environment(
    lab, monkeypatch, hardware, env, profile, model
):
    for name in ("LAB_PROFILE", "LAB_CORPUS", "LAB_MODEL"):
        monkeypatch.delenv(name, raising=False)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    chosen = {**lab, "device": torch.device(hardware)}
    exec(CELLS["settings"].source, chosen)
    assert (chosen["LAB_PROFILE"], chosen["LAB_CORPUS"], chosen["LAB_MODEL"]) == (profile, "hub", model)


def test_an_unknown_profile_is_refused(lab, monkeypatch):
    monkeypatch.setenv("LAB_PROFILE", "gpu")
    with pytest.raises(ValueError, match="LAB_PROFILE is 'gpu'"):
        exec(CELLS["settings"].source, dict(lab))


def make_hub_copy(folder, columns):
    """Lay out a data set as the hub does. `datasets` prefers a folder to a hub name that is the same."""
    root = folder / "ccdv" / "pubmed-summarization"
    (root / "section").mkdir(parents=True)
    pq.write_table(pa.table(columns), root / "section" / "train-00000-of-00001.parquet")
    configs = [{"config_name": "section", "data_files": [{"split": "train", "path": "section/train-*"}]}]
    (root / "README.md").write_text(f"---\nconfigs: {json.dumps(configs)}\n---\n")


def test_the_hub_gives_its_first_different_abstracts(lab, tmp_path, monkeypatch):
    abstracts = ["", TEXTS[0].replace(" was", " \n was"), *TEXTS]
    make_hub_copy(tmp_path, {"article": ["The whole paper."] * len(abstracts), "abstract": abstracts})
    monkeypatch.chdir(tmp_path)
    assert sorted(lab["load_documents"]("hub", 110, 0)) == sorted(TEXTS[:110])


def test_a_hub_failure_names_the_setting(lab, tmp_path, monkeypatch):
    make_hub_copy(tmp_path, {"article": TEXTS})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RuntimeError, match=r"corpus 'hub'.*abstract.*\nSet LAB_CORPUS"):
        lab["load_documents"]("hub", 110, 0)


def as_records(field):
    return "".join(json.dumps({"pmid": None, field: text}) + "\n" for text in TEXTS).encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n".join(TEXTS).encode()),
        ("FROM WINDOWS.TXT", "\r\n\r\n".join(TEXTS).encode("utf-8-sig")),
        ("a.txt.gz", gzip.compress("\n".join(TEXTS).encode())),
        ("a.jsonl", as_records("text")),
        ("a.jsonl.bz2", bz2.compress(as_records("abstract"))),
        ("a.v2.jsonl.xz", lzma.compress(as_records("text") * 2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_folder_gives_the_same_documents_in_every_format(lab, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "README.md").write_text("Not a document.")
    (tmp_path / f"._{name}").write_bytes(b"\x00\x05\x16\x07\xff")  # macOS leaves these on shared drives
    (tmp_path / "licences").mkdir()
    (tmp_path / "licences" / "MIT.txt").write_text("Not a document.")
    assert sorted(lab["load_documents"](str(tmp_path), 1000, 0)) == sorted(TEXTS)


def test_a_limit_takes_a_repeatable_sample_of_the_whole_folder(lab, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(as_records("text"))
    sample = lab["load_documents"](str(tmp_path), 100, 0)
    assert len(sample) == 100 and set(sample) != set(TEXTS[:100])
    assert sample == lab["load_documents"](str(tmp_path), 100, 0)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"text\nfever\n", "it has 0 different documents"),
        ("a.txt", b"fever\n" * 200, "it has 1 different documents"),
        ("a.txt", "fever".encode("utf-16"), "a.txt: 'utf-8' codec"),
        ("a.jsonl", b'{"body": "fever"}\n', 'a.jsonl: each line needs a string in the field "text"'),
        ("a.jsonl", b"fever\n", "a.jsonl: Expecting value"),
        ("a.jsonl.xz", lzma.compress(as_records("text"))[:-20], "a.jsonl.xz: Compressed file ended"),
    ],
    ids=["no texts", "too few", "not UTF-8", "no field", "not JSON", "cut short"],
)
def test_a_bad_folder_names_the_cause_and_the_setting(lab, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RuntimeError, match=rf"{re.escape(cause)}.*\nSet LAB_CORPUS"):
        lab["load_documents"](str(tmp_path), 1000, 0)


def test_a_missing_folder_names_the_setting(lab, tmp_path):
    with pytest.raises(RuntimeError, match=r"absent.*\nSet LAB_CORPUS"):
        lab["load_documents"](str(tmp_path / "absent"), 1000, 0)


def test_a_model_that_cannot_be_loaded_names_the_setting(lab, tmp_path):
    with pytest.raises(RuntimeError, match=r"(?s)Could not load the model.*Set LAB_MODEL"):
        lab["load_quantized"](str(tmp_path), torch.device("cpu"))


def test_tokenizing_drops_headings_but_keeps_their_words_and_each_last_word(lab):
    tokens = lab["join_documents"](["RESULTS: Pain fell. Our results: 3 were good.", "No fever."], "")
    assert " ".join(tokens) == "pain fell our results were good [SEP] no fever [SEP]"


@pytest.mark.parametrize(
    "text",
    [
        "BACKGROUND: Pain fell. MATERIALS AND METHODS: Our results: good. RESULTS: None died.",
        "Background: Pain fell. Methods: Our results: good. Results: None died.",
        "background : pain fell.materials and methods : our results : good.results:none died .",
    ],
    ids=["capitals", "title case", "as on the hub"],
)
def test_a_heading_goes_however_it_is_written(lab, text):
    assert " ".join(lab["words_of"](text)) == "pain fell our results good none died"


def test_the_table_sizes_are_those_of_a_model_less_its_markers(capsys):
    found = run_cells("NGramLM")
    corpus = found["random"].Random(0).choices("abcde", k=300)
    found.update(corpus=corpus, ngram_models=[1, 2, 3, 5])
    exec(CELLS["table_sizes"].source, found)
    expected = []
    for order in found["ngram_models"]:
        model = found["NGramLM"](order)
        model.train(corpus)
        tables = [after for context, after in model.counts.items() if "<BOS>" not in context]
        counts = [count for after in tables for word, count in after.items() if word != "<EOS>"]
        expected.append(f"{order} {len(tables)} {len(counts)} {counts.count(1) / len(counts):.0%}")
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[-4:]] == expected


def test_the_indexed_search_agrees_with_a_search_of_the_whole_corpus():
    found = run_cells("libraries", "word_tokenizer", "count_context_matches")
    corpus = found["random"].Random(0).choices("aaab", k=300)
    found.update(corpus=corpus, SEED=0, sizes={"positions": 40})
    exec(CELLS["many_positions"].source, found)
    count = found["count_context_matches"]
    expected = [[count(corpus, corpus[i : i + k], i) for k in range(1, 9)] for i in found["origins"]]
    assert len(expected) == 40 and found["observed"].tolist() == expected


def check_edited(exercise, old, new):
    """Run an exercise's visible check on its solution with one edit, and with no ordinary cell."""
    namespace = run_cells(*EXERCISES)
    seed_all(0)
    assert old in CELLS[exercise].source
    exec(CELLS[exercise].source.replace(old, new), namespace)
    exec(CELLS[f"check_{exercise}"].source, namespace)


# For each exercise: (text of the solution, what a student writes instead, words of the hint that they get).
MISTAKES = {
    "count_context_matches": [
        ("- k + 1", "- k", "may end on the last token"),
        ("if start == exclude_start", "if exclude_start and start == exclude_start", "treats it as false"),
        ("if start == exclude_start", "if False", "exclude_start does not count"),
    ],
    "NGramLM": [
        ("set(tokens) | {BOS, EOS}", "set(tokens)", "both markers"),
        ("list(tokens) + [EOS]", "list(tokens)", "one <EOS>"),
        ("self.alpha * self.V", "self.alpha", "(2 + 0.5 * 6)"),
        ("followers.get(word, 0) + 1", "followers[word] + 1", "A new key has no count yet"),
        ("tuple(padded[position - length : position])", "padded[position - length : position]", "is a tuple"),
        ("self.totals.get(context, 0) + self.alpha", "self.totals[context] + self.alpha", "KeyError"),
        ("+ list(seed_text or [])", "+ seed_text", "TypeError"),
        ("history.append(word)", "history.append(word); seed_text and seed_text.append(word)", "copy"),
        ("0.4 * self.score", "self.score", "0.4 * 2 / 2"),
        ("self.counts.get(context, {})", "self.counts.setdefault(context, {})", "add this context"),
        ("context = context[1:]", "context = context[:-1]", "Drop the oldest token"),
        ("max(0, len(context) - (self.n - 1))", "-(self.n - 1)", "slice from -0"),
        ("self.alpha * len(followers)", "self.alpha * self.V", "sum to 1"),
        (", weights=list(distribution.values())", "", "as its weight"),
        ("history[self.n - 1 :]", "history", "neither marker"),
    ],
    "scaled_dot_product_attention": [
        ("math.sqrt(d_k)", "d_k", "square root"),
        ("K.transpose(-2, -1)", "K", "Print the shape"),
        ("dim=-1", "dim=-2", "over the keys"),
        ("mask == 0", "mask == 1", "Zero hides a key"),
        ("weights.masked_fill(mask == 0, 0.0)", "weights", "every key hidden"),
        ("torch.finfo(scores.dtype).min", "-1000.0", "must still lose"),
        ("return output, weights", "return weights, output", "output first"),
        ("return output, weights", "return output", "output first"),
    ],
    "MultiHeadAttention": [
        (", bias=False", "", "no bias"),
        ("(B, T, self.num_heads, self.d_k).transpose(1, 2)", "(B, self.num_heads, T, self.d_k)", "swap axes"),
        ("heads.transpose(1, 2)", "heads", "swapping the axes back"),
        ("self.W_O(joined)", "joined", "W_O"),
        ("values, mask)", "values)", "Pass the mask on"),
    ],
    "TransformerBlock": [
        ("self.norm2 = nn.LayerNorm(d_model)", "self.norm2 = self.norm1", "two separate layer norms"),
        ("self.norm1(x)", "x", "reads norm1's output"),
        ("self.norm2(x)", "self.norm1(x)", "through norm2"),
        ("x + self.dropout(attended)", "self.dropout(attended)", "Add each branch"),
        ("x = x + self.dropout(attended)", "x += self.dropout(attended)", "caller's tensor"),
        ("attended, weights =", "attended = weights =", "TypeError"),
        ("self.norm1(x), mask", "self.norm1(x)", "Pass the mask on"),
        ("nn.Dropout(dropout)", "nn.Identity()", "Apply dropout"),
    ],
    "greedy_decode": [
        ("int(torch.argmax(logits))", "torch.argmax(logits)", "plain integer"),
        ("argmax", "max", "not its value"),
    ],
    "temperature_sample": [
        ("logits / temperature", "logits * temperature", "Divide the logits"),
        ("logits / temperature", "logits.div_(temperature)", "caller's tensor"),
    ],
    "nucleus_sample": [
        ("order[rank]", "rank", "before the sort"),
        ("dim=-1) - ranked", "dim=-1)", "takes the total past p"),
        ("logits / temperature", "logits", "temperature before the cut"),
    ],
    "compute_perplexity": [
        ("add_special_tokens=False, ", "", "Got:      8.94"),
        ("math.exp(mean_surprise.item())", "mean_surprise.item()", "Got:      1.38"),
        ("math.exp(mean_surprise.item())", "mean_surprise.exp()", "Expected: a float"),
        ("logits[:-1]", "logits", "T - 1 predictions"),
        ("logits[:-1]", "logits[1:]", "Got:      100.0"),
        ('raise ValueError("', 'return float("nan" or "', "Expected: a ValueError"),
    ],
    "rank_by_perplexity": [
        (", key=lambda pair: pair[1]", "", "lowest perplexity on top"),
        ("sorted(pairs,", "sorted(dict(pairs).items(),", "A dict would merge"),
    ],
}


@pytest.mark.parametrize(
    ("exercise", "old", "new", "advice"),
    [(name, *mistake) for name in EXERCISES for mistake in MISTAKES[name]],
)
def test_a_visible_check_explains_a_typical_mistake(exercise, old, new, advice):
    layout = rf"^{exercise} is not right yet.\nCalled: .+\nGot: .+\nExpected: .+\nHint: .+\Z"
    with pytest.raises(AssertionError, match=layout) as failure:
        check_edited(exercise, old, new)
    assert advice in str(failure.value)
    assert len(failure.value._render_traceback_()) <= 14  # the lines that Jupyter shows


@pytest.mark.parametrize(
    ("exercise", "old", "new"),
    [
        ("scaled_dot_product_attention", "torch.finfo(scores.dtype).min", "-1e9"),
        ("greedy_decode", "int(torch.argmax(logits))", "np.argmax(logits.numpy())"),
        (
            "temperature_sample",
            "int(torch.multinomial(probabilities, num_samples=1))",
            "random.choices(range(len(logits)), probabilities.tolist())[0]",
        ),
        (
            "compute_perplexity",
            "F.cross_entropy(predictions, targets)",
            "model(input_ids, labels=input_ids).loss",
        ),
        (
            "compute_perplexity",
            'tokenizer(text, add_special_tokens=False, return_tensors="pt")["input_ids"]',
            "torch.tensor([tokenizer.convert_tokens_to_ids(tokenizer.tokenize(text))])",
        ),
        (
            "compute_perplexity",
            "model(input_ids).logits",
            'model(**tokenizer(text, add_special_tokens=False, return_tensors="pt").to(model.device))[0]',
        ),
    ],
)
def test_a_visible_check_accepts_another_right_answer(exercise, old, new, capsys):
    check_edited(exercise, old, new)
    assert capsys.readouterr().out.endswith(f"ready.\n{exercise} passes the visible checks.\n")
