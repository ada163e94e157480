"""A whole term, by the commands that an instructor types."""

import zipfile

WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (submission),Last modified (grade)
Participant 11,Sam Ple,s01@example.org,Submitted,,25.00,"Monday, 1 February 2027, 11:40 PM",-
Participant 12,Sam Ple,s02@example.org,Submitted,,25.00,"Wednesday, 3 February 2027, 9:05 AM",-
Participant 13,Zoë Synthétique,s03@example.org,Submitted,,25.00,"Thursday, 4 February 2027, 6:00 PM",-
Participant 14,Blank Page,s04@example.org,Submitted,,25.00,"Tuesday, 2 February 2027, 12:10 AM",-
Participant 15,Cut Short,s05@example.org,Submitted,,25.00,"Monday, 1 February 2027, 8:00 PM",-
Participant 16,Never Came,s06@example.org,No submission,,25.00,-,-
"""
ROSTER = """Student ID;NAME;E-mail
s01;Sam Ple;s01@example.org
s02;Sam Ple;s02@example.org
;;
s03;Zoë Synthétique;S03@example.org
s04;Blank Page;s04@example.org
s05;Cut Short;s05@example.org
s06;Never Came;s06@example.org
"""
NEW_CHECK = '''

@check(weight=2, hint="A dose above the mean counts too.")
def test_high(answer):
    """Measures a dose above the mean."""
    answer([1.0, 1.0, 7.0]).expect(4.0)
'''


def test_from_the_download_to_the_export(term):
    toy = term.toy

    def run(*args, code=0):
        result = toy.run(*args)
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout + result.stderr

    # The extension is granted before anything is handed in.
    term.deadline('worksheet = "worksheet.csv"\n[labs.toy.extensions]\ns03 = 3\n')
    toy.save("roster.csv", ROSTER.replace("\n", "\r\n").encode("cp1252"))
    run("release", "toy")

    term.write("worksheet.csv", WORKSHEET)
    written = {"reflection_1": "An outlier drags it.", "reflection_2": "Capitals split counts."}
    notebooks = {
        "Sam Ple_11": toy.solved(**written),
        "Sam Ple_12": toy.solved(spread=term.signed, **written),
        "Zoë Synthétique_13": toy.solved(mean_dose=term.unguarded, reflection_1="Skew."),
        "Blank Page_14": toy.notebook(),
        "Cut Short_15": "not a notebook",
    }
    download = term.download({f"{who}_assignsubmission_file/toy.ipynb": it for who, it in notebooks.items()})
    said = run("grade", "toy", download, "--unconfined", code=1)
    assert "Refused: Cut Short (15)" in said
    assert "Missing: Never Came (s06)" in said
    assert "Late: Sam Ple (12) -20%." in said
    assert "Unmarked: answers of 3 of 6 students" in said

    assert "Nothing was exported" in run("export", "toy", code=1)
    assert not (toy.root / "exports").exists()

    marks = {"11": (5, 4), "12": (4, 3), "13": (2.5,)}
    for student, scores in marks.items():
        for number, score in enumerate(scores, start=1):
            term.mark(student, f"reflection_{number}", score, f"Comment {number} for {student}.")

    # A new check, a new release, and a download in which one student rewrote and one replaced a file.
    with (toy.root / "tests/hidden/toy/test_spread.py").open("a") as suite:
        suite.write(NEW_CHECK)
    run("release", "toy")
    notebooks["Sam Ple_11"] = toy.solved(**written | {"reflection_2": "Spaces and capitals split counts."})
    notebooks["Cut Short_15"] = toy.solved()
    download = term.download({f"{who}_assignsubmission_file/toy.ipynb": it for who, it in notebooks.items()})
    said = run("grade", "toy", download, "--unconfined")
    assert "spread 0 → 2.25" in said  # the new check and the supporting one: 3 of 8 of 6 points
    assert "reflection_2 was rewritten" in said
    assert "reflection_1 was rewritten" not in said
    term.mark("11", "reflection_2", 5)

    assert "Never Came" in run("export", "toy", code=1)
    run("export", "toy", "--leave-empty")
    finals = {
        "s01": "25",
        "s02": "14.6",  # (11.25 + 7) less 20%, for 33 hours
        "s03": "16.5",  # 14 + 2.5, within the extension
        "s04": "0",  # within the grace
        "s05": "15",
        "s06": "",
    }
    assert {row["id"]: row["score"] for row in term.rows("grades.csv")} == finals
    assert {row["Email address"][:3]: row["Grade"] for row in term.rows("moodle.csv")} == finals
    with zipfile.ZipFile(toy.root / "exports/toy/feedback.zip") as archive:
        assert len(archive.namelist()) == 5
        page = archive.read("Sam Ple_12_assignsubmission_file_feedback.html").decode()
    assert "Comment 2 for 12." in page
    assert "2 days late: 20% of 18.25" in page

    with term.gradebook() as book:
        late = book.find_submission("toy", "12")
        assert (late.score, late.late_submission_penalty, late.student.first_name) == (18.25, 3.65, "Sam")
        assert book.find_submission("toy", "13").total_seconds_late == 0


def test_reports_graded_elsewhere_are_recorded(term):
    term.hand_in("s01", mean_dose=term.unguarded)
    term.hand_in("s02")
    assert term.call("grade", "toy", "submitted", "--out", "out", "--unconfined").code == 0

    term.hand_in("s02", reflection_1="Written after the grading.")
    stale = term.call("record", "toy", "submitted", "--reports", "out")
    assert (stale.code, "is for another file" in stale.text) == (2, True)
    assert not (term.root / "reports").exists()

    term.hand_in("s02")
    assert term.call("record", "toy", "submitted", "--reports", "out").code == 0
    assert term.finals() == {"s01": 14, "s02": 15}
    term.hand_in("s03")
    assert "has no report on s03" in term.call("record", "toy", "submitted", "--reports", "out").text


def test_each_command_says_to_grade_first(term):
    for command in ("formgrader", "feedback", "summary", "export"):
        outcome = term.call(command, "toy")
        assert (outcome.code, "autograder grade toy PATH" in outcome.text) == (2, True)
