"""Each sheet is uploaded to a stand-in that already holds grades, and again after a regrade.

The stand-ins follow the rules of Canvas's lib/gradebook_importer.rb, and of Moodle's
mod/assign/feedback/offline/{locallib,importgradeslib}.php and mod/assign/feedback/file/importziplib.php.
"""

import csv
import io
import zipfile
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest

STUDENTS = ["ann", "bo", "cy", "di", "ed", "flo"]
MOODLE_TIME = "%A, %d %B %Y, %I:%M %p"


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


class Canvas:
    def __init__(self, grades, separate_names):
        self.grades, self.separate_names = grades, separate_names

    def download(self):
        def name(last, first):
            return [last, first] if self.separate_names else [f"{last}, {first}"]

        header = ["LastName", "FirstName"] if self.separate_names else ["Student"]
        rows = [
            [*header, "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (6)", "Toy (7)", "Final Score"],
            ["    Points Possible", *[""] * (len(header) + 3), "5.00", "25.00", "(read only)"],
        ]
        for number, student in enumerate(STUDENTS, start=101):
            rows.append([*name("Synthetic", student), number, "", student, "A", 5, self.grades[student], ""])
        return as_csv([*rows, [*name("Student", "Test"), 999, "", "f00d", "A", "", "", ""]])

    def upload(self, path):
        # A byte-order mark stays part of the first heading.
        header, *rows = csv.reader(io.StringIO(path.read_bytes().decode()))
        number = 2 if header[:2] == ["LastName", "FirstName"] else 1
        assert number == 2 or "Student" in header[0], "Invalid header row"
        assert header[number : number + 4] == ["ID", "SIS User ID", "SIS Login ID", "Section"]
        assert header[number + 4 :] in (["Toy (7)"], ["Toy"]), "Another assignment would be changed or made"
        for row in rows:
            if "Points Possible" in row[0]:
                assert float(row[-1]) == 25, "The assignment's maximum would change"
            else:
                # An empty cell erases the grade, and a number replaces "EX".
                self.grades[STUDENTS[int(row[number]) - 101]] = row[-1]


@dataclass
class Record:
    grade: float | None
    modified: datetime
    comment: str = ""
    page: str = ""


class Moodle:
    def __init__(self, grades):
        self.now = datetime(2027, 2, 10, 9, 0)
        self.records = {student: Record(grade, self.now, "- See me") for student, grade in grades.items()}

    @property
    def grades(self):
        return {student: record.grade for student, record in self.records.items()}

    def download(self):
        rows = [
            [
                "Identifier",
                "Full name",
                "Email address",
                "Grade",
                "Maximum grade",
                "Last modified (grade)",
                "Feedback comments",
            ]
        ]
        for number, student in enumerate(STUDENTS, start=11):
            record = self.records.get(student)
            known = (
                [record.grade, 25, f"{record.modified:{MOODLE_TIME}}", record.comment]
                if record
                else ["", 25, "-", ""]
            )
            rows.append(
                [f"Participant {number}", f"{student}_the Synthetic", f"{student}@example.org", *known]
            )
        return as_csv(rows)

    def upload(self, path):
        """Returns how many grades changed."""
        self.now += timedelta(hours=1)
        count = 0
        for row in csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))):
            student = STUDENTS[int(row["Identifier"].removeprefix("Participant ")) - 11]
            record, seen = self.records.get(student), row["Last modified (grade)"]
            seen = datetime.min if seen == "-" else datetime.strptime(seen, MOODLE_TIME)
            if record and record.modified > seen + timedelta(seconds=60):
                continue
            grade = float(row["Grade"] or -1)
            if 0 <= grade <= 25 and not (record and record.grade == grade):
                record = self.records.setdefault(student, Record(None, self.now))
                record.grade, record.modified, count = grade, self.now, count + 1
            if record and "Feedback comments" in row:
                record.comment = row["Feedback comments"]
        return count

    def upload_feedback(self, path):
        self.now += timedelta(hours=1)
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                parts = name.split("_", 4)
                if len(parts) == 5 and parts[1].isdigit() and parts[2:4] == ["assignsubmission", "file"]:
                    record = self.records.setdefault(STUDENTS[int(parts[1]) - 11], Record(None, self.now))
                    record.page = archive.read(name).decode()


@pytest.fixture
def lab(term):
    """Ann hands in for herself and Bo, a day late. Cy is unmarked, Di missing, and Flo excused. Ed has 9."""
    rows = [[student, f"{student}@example.org", number] for number, student in enumerate(STUDENTS, start=101)]
    term.write("roster.csv", as_csv([["id", "email", "canvas id"], *rows]))
    term.write("groups.csv", "group,id\n1,ann\n1,bo\n")
    term.deadline('groups = "groups.csv"\nassume_on_time = true\nexcused = ["flo"]\n')
    term.hand_in("ann", "2027-02-02 12:00:00")
    term.hand_in("cy", reflection_1="Outliers.")
    term.hand_in("ed", spread=term.signed)
    term.grade()
    return term


def export(term, *options):
    outcome = term.call("export", "toy", "--leave-empty", *options)
    assert outcome.code == 0, outcome.text
    return outcome.text


def regrade(term):
    term.hand_in("ann", "2027-02-02 13:00:00", mean_dose=term.unguarded)
    term.grade()
    term.mark("cy", "reflection_1", 4)


@pytest.mark.parametrize("separate_names", [False, True])
def test_canvas_loses_no_grade_and_no_excuse(lab, separate_names):
    canvas = Canvas({"ann": "", "bo": "1", "cy": "2", "di": "3", "ed": "EX", "flo": ""}, separate_names)
    lab.write("gradebook.csv", canvas.download())
    said = export(lab, "--sheet", "gradebook.csv")
    canvas.upload(lab.root / "exports/toy/canvas.csv")
    assert canvas.grades == {"ann": "13.5", "bo": "13.5", "cy": "2", "di": "3", "ed": "EX", "flo": "EX"}
    assert "Canvas applies its own late policy" in said
    assert "Excused in Canvas, and left so: ed." in said

    regrade(lab)
    lab.write("roster.csv", canvas.download())  # the Test Student is missing from neither
    assert lab.call("export", "toy", "--sheet", "roster.csv").code == 0
    canvas.upload(lab.root / "exports/toy/canvas.csv")
    assert canvas.grades == {"ann": "12.6", "bo": "12.6", "cy": "19", "di": "3", "ed": "EX", "flo": "EX"}


def test_canvas_loses_no_grade_to_a_sheet_of_our_own(lab):
    canvas = Canvas(dict.fromkeys(STUDENTS, "1"), separate_names=False)
    assert "replaces any EX" in export(lab, "--column", "Toy")
    canvas.upload(lab.root / "exports/toy/canvas.csv")
    assert canvas.grades == {"ann": "13.5", "bo": "13.5", "cy": "1", "di": "1", "ed": "9", "flo": "EX"}
    regrade(lab)
    export(lab, "--column", "Toy")
    canvas.upload(lab.root / "exports/toy/canvas.csv")
    assert canvas.grades == {"ann": "12.6", "bo": "12.6", "cy": "19", "di": "1", "ed": "9", "flo": "EX"}


def test_moodle_takes_a_regrade_from_a_new_worksheet(lab):
    def upload():
        said = export(lab, "--sheet", "worksheet.csv")
        count = moodle.upload(lab.root / "exports/toy/moodle.csv")
        moodle.upload_feedback(lab.root / "exports/toy/feedback.zip")
        return count, "used for an export before" in said

    moodle = Moodle({"bo": 1, "di": 3})
    lab.write("worksheet.csv", moodle.download())
    assert upload() == (3, False)
    assert moodle.grades == {"ann": 13.5, "bo": 13.5, "cy": None, "di": 3, "ed": 9}
    assert 'id="total">13.5 ' in moodle.records["bo"].page

    regrade(lab)
    assert upload() == (0, True)
    lab.write("worksheet.csv", moodle.download())
    assert upload() == (3, False)
    assert moodle.grades == {"ann": 12.6, "bo": 12.6, "cy": 19, "di": 3, "ed": 9}
    for student in ("ann", "bo", "cy", "ed"):
        assert f"feedback for {student}<" in moodle.records[student].page
    assert {moodle.records[student].comment for student in ("bo", "di")} == {"- See me"}


def test_moodle_skips_grades_that_follow_the_feedback(lab):
    moodle = Moodle({})
    lab.write("worksheet.csv", moodle.download())
    export(lab, "--sheet", "worksheet.csv", "--format", "feedback")
    moodle.upload_feedback(lab.root / "exports/toy/feedback.zip")
    assert "used for an export before" in export(lab, "--sheet", "worksheet.csv", "--format", "moodle")
    assert moodle.upload(lab.root / "exports/toy/moodle.csv") == 0
