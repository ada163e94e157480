"""An answer that is right in the student's notebook is right in a confined worker."""

import pytest

from autograder.errors import GraderError
from autograder.grading.grader import Grader
from autograder.sandbox.confinement import offered
from autograder.student.process import Job, run_checks

TOTALS = {
    "pandas": "import pandas as pd; pd.Series(list('aba')).value_counts(); total = pd.Series(doses).sum()",
    "ThreadPool": "from multiprocessing.pool import ThreadPool; total = sum(ThreadPool().map(float, doses))",
    "dummy.Pool": "from multiprocessing.dummy import Pool\n"
    "    with Pool(2) as pool: total = sum(pool.imap(abs, doses))",
    "joblib": "from joblib import Parallel, delayed\n"
    "    total = sum(Parallel(2)(delayed(abs)(x) for x in doses))",
    "joblib's threads": "import joblib\n"
    "    total = sum(joblib.Parallel(2, 'threading')(map(joblib.delayed(abs), doses)))",
    "n_jobs=2": "from sklearn.metrics import pairwise_distances as far\n"
    "    total = far([[0]], [[x] for x in [0, *doses]], n_jobs=2).sum()",
    "n_jobs=-1": "from sklearn.neighbors import NearestNeighbors as Near\n"
    "    near = Near(n_neighbors=len(doses) + 1, n_jobs=-1).fit([[x] for x in [0, *doses]])\n"
    "    total = near.kneighbors([[0]])[0].sum()",
    "einops": "import einops, torch; total = einops.reduce(torch.tensor([0.0, *doses]), 'n ->', 'sum')",
    ".cuda()": "import torch; total = torch.tensor(doses).cuda().sum(); torch.cuda.synchronize()",
    ".to('cuda')": "import torch; total = torch.tensor(doses).to('cuda:0', torch.float64).sum()",
    "device='cuda'": "import torch; total = torch.tensor(doses, device='cuda').sum()",
    "a layer on the GPU": "import torch; gpu = torch.device('cuda')\n"
    "    layer = torch.nn.Linear(1, 1, device=gpu).to('cuda').cuda(); assert layer.weight.device == gpu\n"
    "    total = sum(doses) + 0 * layer(torch.ones(1).to(device=gpu))",
}


def answers(grader, statements):
    code = f"def mean_dose(doses):\n    {statements}\n    return float(total) / max(len(doses), 1)"
    return grader.with_answer("mean_dose", code)


@pytest.mark.parametrize("way", TOTALS)
def test_a_right_answer_earns_full_marks(toy_grader, way):
    (report,) = toy_grader.grade(answers(toy_grader, TOTALS[way]), only=["mean_dose"])
    assert [check.message for check in report.checks] == ["", ""]


def test_one_answers_slow_import_is_not_in_the_workers_of_the_others(toy):
    has_tqdm = "import sys; assert ('tqdm.auto' in sys.modules) == {}; total = sum(doses)"
    with Grader(toy.course, "toy", offered(), jobs=1) as grader:
        for statements in ("import tqdm; " + has_tqdm.format(True), has_tqdm.format(False)):
            assert grader.grade(answers(grader, statements), only=["mean_dose"])[0].outcome == "passed"


def test_the_students_own_checks_run_cuda_on_the_cpu_too(toy_grader):
    program = answers(toy_grader, TOTALS[".cuda()"]).program("mean_dose")
    assert run_checks([], [Job(program, "assert mean_dose([1.0, 3.0]) == 2")], 60) == [None]


@pytest.mark.parametrize(
    "code",
    [
        "import dosetools\ndef mean_dose(doses):\n    return dosetools.mean(doses)",
        "def mean_dose(doses):\n    from dosetools.stats import mean\n    return mean(doses)",
    ],
)
def test_a_missing_import_says_what_is_available(toy_grader, code):
    check = toy_grader.grade(toy_grader.with_answer("mean_dose", code), only=["mean_dose"])[0].checks[0]
    assert "'dosetools' is not available where answers are graded" in check.headline
    assert "You may import the standard library, einops, joblib, matplotlib, nltk, numpy," in check.headline
    assert ("dosetools" in check.line, check.hint) == (True, None)


def test_an_offered_library_that_is_not_installed_is_our_error(toy):
    offer = "from autograder.sandbox.libraries import OFFERED\nOFFERED.append('dosetools')"
    toy.save("tests/hidden/conftest.py", offer.encode())
    with (
        Grader(toy.course, "toy", offered(), jobs=1) as grader,
        pytest.raises(GraderError, match="Answers may import dosetools, but it is not installed"),
    ):
        grader.grade(answers(grader, "import dosetools"), only=["mean_dose"])
