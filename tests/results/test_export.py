import zipfile

import pytest

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Lab 10: more (120),Lab 1: toy (123),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,1.00,25.00,(read only)
"Ple, Sam",101,0417,s01,A,1.00,,100
"Ple, Sam",102,0418,s02,A,,3.00,
"Excused, Synthetic",103,0419,s03,B,,EX,
"Student, Test",999,,abc,A,,,
"""
MOODLE = """\
ID;Vollständiger Name;E-Mail-Adresse;Bewertung;Bestwertung;Zuletzt geändert (Bewertung);Feedback als Kommentar
Teilnehmer/in11;Sam Ple;s01@example.org;;25,00;-;"Gut; weiter so"
Teilnehmer/in12;Sam Ple;s02@example.org;;25,00;-;
"""


@pytest.fixture
def from_canvas(term):
    solved = term.toy.solved
    term.grade(
        term.download({"plesam_101_7_a.ipynb": solved(), "plesam_102_8_a.ipynb": solved(spread=term.signed)})
    )
    return term


@pytest.fixture
def from_folders(term):
    term.hand_in("s01")
    term.hand_in("s02", spread=term.signed)
    term.grade()
    return term


def test_what_is_not_final_stops_the_export_or_is_left_empty(term):
    term.write("roster.csv", "id\ndone\nunmarked\nhigh\nlow\nrefused\nmissing\n")
    for student in ("done", "unmarked", "high", "low"):
        term.hand_in(student, reflection_1="Outliers.")
    term.hand_in("refused", notebook=b"")
    term.grade()
    for student, score in {"done": 0, "high": 20, "low": -1}.items():
        term.mark(student, "reflection_1", score)
    stopped = term.call("export", "toy")
    assert stopped.code == 1
    for words in (
        "reflection_1 has 20 of 5",
        "reflection_1 has -1 of 5",
        "is empty",
        "Nothing was handed in",
    ):
        assert words in stopped.text
    assert not (term.root / "exports").exists()

    assert term.call("export", "toy", "--leave-empty").code == 0
    assert {row["id"]: (row["score"], row["status"]) for row in term.rows("grades.csv")} == {
        "done": ("15", "final"),
        "unmarked": ("", "unmarked"),
        "high": ("", "invalid mark"),
        "low": ("", "invalid mark"),
        "refused": ("", "refused"),
        "missing": ("", "missing"),
    }


def test_names_stay_text(term):
    names = {"s01": 'Ple, Sam "S"', "s02": "=1+1", "@s03": "<script>x</script>"}
    term.write("roster.csv", 'id,name\ns01,"Ple, Sam ""S"""\ns02,=1+1\n@s03,<script>x</script>\n')
    for student in names:
        term.hand_in(student)
    term.grade()
    assert term.call("export", "toy").code == 0
    found = {row["id"]: row["name"] for row in term.rows("grades.csv")}
    assert found == {"s01": 'Ple, Sam "S"', "s02": "'=1+1", "'@s03": "<script>x</script>"}
    with zipfile.ZipFile(term.root / "exports/toy/feedback.zip") as archive:
        assert archive.namelist() == ["@s03.html", "s01.html", "s02.html"]


def test_a_canvas_download_needs_no_sheet(from_canvas):
    assert from_canvas.call("export", "toy", "--column", "Lab 1").code == 0
    assert (from_canvas.root / "exports/toy/canvas.csv").read_text(encoding="utf-8-sig").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab 1",
        "Points Possible,,,,,25",
        "plesam,101,,,,15",
        "plesam,102,,,,9",
    ]


def test_a_grade_without_a_submission_is_not_lost_on_the_way_to_canvas(from_canvas):
    from_canvas.write("roster.csv", "id,canvas id\ns01,101\ns02,102\ns03,\n")
    assert "To clear a hold" in from_canvas.call("export", "toy").text
    from_canvas.clear("s03", "--score", 20)
    outcome = from_canvas.call("export", "toy")
    assert outcome.code == 1
    assert "Their Canvas id is unknown" in outcome.text
    assert "To clear a hold" not in outcome.text

    from_canvas.write("roster.csv", "id,canvas id\ns01,101\ns02,102\ns03,103\n")
    assert from_canvas.call("export", "toy").code == 0
    assert {row["ID"]: row["toy"] for row in from_canvas.rows("canvas.csv")}["103"] == "20"


@pytest.mark.parametrize("origin", ["from_canvas", "from_folders"])
@pytest.mark.parametrize("column", [[], ["--column", "lab 1"]])
def test_the_gradebook_of_canvas_is_filled_in(request, origin, column):
    term = request.getfixturevalue(origin)
    term.write("roster.csv", CANVAS)
    assert term.call("export", "toy", "--sheet", "roster.csv", *column).code == 0
    assert (term.root / "exports/toy/canvas.csv").read_text(encoding="utf-8-sig").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab 1: toy (123)",
        "Points Possible,,,,,25",
        '"Ple, Sam",101,0417,s01,A,15',
        '"Ple, Sam",102,0418,s02,A,9',
    ]


@pytest.mark.parametrize(
    ("old", "new", "code", "cause"),
    [
        ("25.00", "100.00", 2, "line 3: the assignment is out of 100.00, but the lab is out of 25"),
        ("Lab 1: toy", "Lab 1", 2, "Name it with --column"),
        (",102,", ",101,", 2, "line 5: this is a second row"),
        (",102,", ",555,", 1, "No row of sheet.csv is known to be theirs"),
        (",EX,", ",,", 1, "Line 6 of sheet.csv has no submission"),
        ("Student,ID,", "ID,Student,", 2, "have been moved"),
        (",Section,", ",Group,", 2, "has no column Section"),
        ("Student,ID,", "Who,Which,", 2, "neither Canvas's gradebook nor Moodle's grading worksheet"),
    ],
)
def test_a_sheet_that_does_not_fit(from_canvas, old, new, code, cause):
    from_canvas.write("sheet.csv", CANVAS.replace(old, new))
    outcome = from_canvas.call("export", "toy", "--sheet", "sheet.csv")
    assert outcome.code == code
    assert cause in outcome.text
    assert not (from_canvas.root / "exports").exists()


def test_a_translated_worksheet_is_filled_in_by_email(from_folders):
    term = from_folders
    term.write("roster.csv", "id,email,canvas id\ns01,s01@example.org,1\ns02,s02@example.org,2\n")
    term.toy.save("sheet.csv", MOODLE.encode("cp1252"))
    assert "--column" in term.call("export", "toy", "--sheet", "sheet.csv").text
    assert term.call("export", "toy", "--sheet", "sheet.csv", "--column", "Bewertung").code == 0
    assert (term.root / "exports/toy/moodle.csv").read_text(encoding="utf-8-sig").splitlines() == [
        MOODLE.splitlines()[0].replace(";", ",").removesuffix(",Feedback als Kommentar"),
        'Teilnehmer/in11,Sam Ple,s01@example.org,15,"25,00",-',
        'Teilnehmer/in12,Sam Ple,s02@example.org,9,"25,00",-',
    ]

    term.mark("s01", "reflection_1", 5, extra=6)
    outcome = term.call("export", "toy", "--sheet", "sheet.csv", "--column", "Bewertung")
    assert (outcome.code, "Moodle would skip 26 of 25" in outcome.text) == (1, True)


@pytest.mark.parametrize(
    ("lms", "cause"), [("canvas", "No student's Canvas id"), ("moodle", "grading worksheet")]
)
def test_a_format_that_needs_a_sheet(from_folders, lms, cause):
    outcome = from_folders.call("export", "toy", "--format", lms)
    assert (outcome.code, cause in outcome.text) == (2, True)
