"""A synthetic class of independent students, among whom some copies are planted."""

import ast
import random
import re
from dataclasses import dataclass, replace
from itertools import combinations

from autograder.course import Course
from autograder.grading.known import read_known
from autograder.master.rubric import marking_guides
from autograder.master.versions import solution_version, solutions
from autograder.report import CheckReport, ExerciseReport, Report, Statement, WrittenAnswer
from autograder.shown import ShownCell
from autograder.usecases.similar import SOLUTIONS
from benchmarks.paraphrases import SUBJECTS, popular_choice, written_answer
from benchmarks.synthetic import WRONG_SHARE

LAB = "text_classification"
_IDIOMS = [
    ("axis=-1", "axis=1"),
    ("dim=1", "dim=-1"),
    ("np.sqrt(", "math.sqrt("),
    ("np.exp(", "np.e ** ("),
    (".T ", ".transpose() "),
    (".shape[-1]", ".shape[1]"),
    ("torch.long", "torch.int64"),
    ("torch.cat(", "torch.concat("),
    (".squeeze(-1)", ".view(-1)"),
    ("[:max_len]", "[0:max_len]"),
    ("in vocab:", "in vocab.keys():"),
    ("UNK_ID", "vocab['<UNK>']"),
    ("PAD_ID", "0"),
]
_HABITS = ["print({})", "assert {} is not None", "print('debug', type({}))"]
_NAMES = "out res tmp val item cur data vec arr buf acc part piece entry thing x y z a b c".split()
_FILLERS = "basically really also then clearly actually quite indeed".split()


@dataclass(frozen=True)
class Code:
    source: str
    diagnosis: str | None = None


@dataclass(frozen=True)
class Answers:
    code: dict[str, Code]
    written: dict[str, str]


@dataclass(frozen=True)
class Planted:
    reports: list[Report]
    earlier: list[Report]  # of an earlier term
    copies: dict[frozenset[str], str]  # each planted pair, and what was copied


class ClassMaker:
    def __init__(self, course: Course, seed: int, questions: int = len(SUBJECTS)) -> None:
        """Students answer the first `questions`. Past the fourth, the subjects start again."""
        self._rng, self._lab = random.Random(seed), course.lab(LAB)
        self._questions = self._lab.questions[:questions]
        self._guides = marking_guides(LAB, course.master(LAB))
        self._right, self._wrong = {}, {}
        for name, solution in solutions(solution_version(LAB, course.master(LAB))).items():
            known = read_known(course.suites(LAB), name, solution)
            # Half of the right answers fill in the blanks as the solution does.
            self._right[name] = [
                Code(code) for code in [solution] * len(known.right) + [*known.right.values()]
            ]
            self._wrong[name] = [Code(wrong.code, wrong.diagnosis) for wrong in known.wrong]
            self._rng.shuffle(self._wrong[name])  # which mistakes are popular in this class

    def planted(self, size: int) -> Planted:
        """Return `size` independent students and eight who copied, with a quarter as many of last term."""
        students = {f"s{number:04}": self._independent() for number in range(size)}
        earlier = {f"old{number:04}": self._independent() for number in range(size // 4)}
        whole, prose, two, ring = self._rng.sample(sorted(students), 4)
        # Right code and popular mistakes converge, so code that is copied alone has two rare mistakes.
        faulty = self._rng.choice([name for name in students if name not in (whole, prose, two, ring)])
        for name in self._rng.sample(self._lab.names, 2):
            rare = self._rng.choice(self._wrong[name][len(self._wrong[name]) // 2 :])
            students[faulty].code[name] = replace(rare, source=self._in_own_style(rare.source))
        model = Answers(
            {}, {question.name: self._guides[question.name].model_answer for question in self._questions}
        )
        every = len(self._questions)
        plans = [  # the source, how many copy it, whether they take its code, and how many written answers
            ("everything", whole, 1, True, every),
            ("all written answers", prose, 1, False, every),
            ("two written answers", two, 1, False, 2),
            ("code with two rare mistakes", faulty, 1, True, 0),
            ("everything, in a ring of three", ring, 2, True, every),
            ("last term's work", "old0000", 1, True, every),
            ("one model answer", SOLUTIONS, 1, False, 1),
        ]
        sources, copies = students | earlier | {SOLUTIONS: model}, {}
        for what, source, count, code, written in plans:
            copiers = [f"s{len(students) + number:04}" for number in range(count)]
            students |= {copier: self._copy(sources[source], code, written) for copier in copiers}
            copies |= {frozenset(pair): what for pair in combinations([source, *copiers], 2)}
        return Planted(self._reports(students), self._reports(earlier), copies)

    def _independent(self) -> Answers:
        rng, drawn, written = self._rng, {}, {}
        wrong_share = rng.uniform(0, 2 * WRONG_SHARE)  # some students make more mistakes than others
        for name in self._lab.names:
            is_wrong = rng.random() < wrong_share
            drawn[name] = (
                popular_choice(rng, self._wrong[name]) if is_wrong else rng.choice(self._right[name])
            )
        for number, question in enumerate(self._questions):
            quoted = f"{question.prompt}\n\n" if rng.random() < 0.1 else ""
            written[question.name] = quoted + written_answer(rng, number % len(SUBJECTS))
        code = {name: replace(code, source=self._in_own_style(code.source)) for name, code in drawn.items()}
        return Answers(code, written)

    def _in_own_style(self, source: str) -> str:
        """Return the code with some idioms swapped, a stray line or two, and other names."""
        rng, lines = self._rng, []
        for line in ast.unparse(ast.parse(source)).split("\n"):
            for idiom, other in _IDIOMS:
                if rng.random() < 0.3:
                    line = line.replace(idiom, other)
            if (returned := re.fullmatch(r"( +)return (.+)", line)) and rng.random() < 0.2:
                line = f"{returned[1]}answer = {returned[2]}\n{returned[1]}return answer"
            elif (assigned := re.match(r"( +)(\w+) = ", line)) and rng.random() < 0.05:
                line += f"\n{assigned[1]}{rng.choice(_HABITS).format(assigned[2])}"
            lines.append(line)
        return self._renamed("\n".join(lines))

    def _renamed(self, source: str) -> str:
        tree = ast.parse(source)
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        own = sorted({node.id for node in names if isinstance(node.ctx, ast.Store)} - parameters)
        new = {name: f"{self._rng.choice(_NAMES)}{number}" for number, name in enumerate(own)}
        for node in names:
            node.id = new.get(node.id, node.id)
        return ast.unparse(tree)

    def _copy(self, source: Answers, code: bool, written: int) -> Answers:
        own = self._independent()
        taken = self._rng.sample(sorted(source.written), written)
        disguised = {
            name: replace(it, source=self._disguised_code(it.source)) for name, it in source.code.items()
        }
        return Answers(
            disguised if code else own.code,
            own.written | {name: self._disguised_text(source.written[name]) for name in taken},
        )

    def _disguised_code(self, source: str) -> str:
        """Return the code with other names, quotes and indentation, comments, and at times a stray line."""
        lines = self._renamed(source).replace("    ", "  ").replace("'", '"').split("\n")
        if self._rng.random() < 0.25:
            place = self._rng.choice(
                [n for n, line in enumerate(lines) if re.match(r" +(\w+ =|return) ", line)]
            )
            indent = lines[place].removesuffix(lines[place].lstrip())
            lines.insert(place, f"{indent}{self._rng.choice(_NAMES)} = None")
        return "\n".join(line + ("  # my own step\n" if self._rng.random() < 0.3 else "") for line in lines)

    def _disguised_text(self, text: str) -> str:
        """Return the text with two sentences swapped, and one word in ten replaced, dropped or padded."""
        rng, sentences = self._rng, re.split(r"(?<=\.) ", text)
        first, second = rng.sample(range(len(sentences)), 2)
        sentences[first], sentences[second] = sentences[second], sentences[first]
        words = []
        for word in " ".join(sentences).split(" "):
            filler = rng.choice(_FILLERS)
            words += rng.choice([[filler], [], [filler, word]]) if rng.random() < 0.1 else [word]
        return " ".join(words)

    def _reports(self, students: dict[str, Answers]) -> list[Report]:
        """Return reports as grading would write them, as far as the comparison reads them."""
        prompts = {question.name: question.prompt for question in self._questions}
        notebook = [ShownCell("answer", "text", cell.source) for cell in self._lab.cells]  # for its size
        return [
            Report(
                lab=LAB,
                student=student,
                status="graded",
                notebook=notebook,
                max_score=self._lab.max_score,
                exercises=[_exercise(name, code) for name, code in answers.code.items()],
                written=[
                    WrittenAnswer(name=name, max_score=5, text=text, question=prompts[name])
                    for name, text in answers.written.items()
                ],
            )
            for student, answers in students.items()
        ]


def _exercise(name: str, code: Code) -> ExerciseReport:
    outcome, score = ("failed", 0) if code.diagnosis else ("passed", 1)
    return ExerciseReport(
        name=name,
        outcome=outcome,
        score=score,
        max_score=1,
        diagnosis=code.diagnosis,
        checks=[CheckReport(name="Gives the right values", outcome=outcome, score=score, max_score=1)],
        program=[Statement(cell=1, line=1, source=code.source)],
    )
