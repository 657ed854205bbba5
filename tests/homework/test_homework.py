"""`fdgui homework` and `fdgui grade`, with risks recomputed from the files alone."""

import csv
import tomllib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit
from scipy.stats import norm

import fdgui
from engine.core.progress import Cancelled, report_progress_to
from fdgui.cli import main
from fdgui.homework.answer_key import AnswerKey
from fdgui.homework.assignment import write_homework
from fdgui.homework.roster import read_roster
from fdgui.ui.dialogs.homework_dialog import HomeworkDialog

SCENE_ARGUMENTS = ["--set", "data.formula=sin(7*x)", "--set", "learners.0.family.degree=1"]


def invoke(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.fixture
def create_homework(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()

    def create(student_ids, *arguments, directory="hw", exit_code=0):
        rows = "".join(f"Someone,{student_id}\n" for student_id in student_ids)
        (tmp_path / "roster.csv").write_text(f"Name,Student ID\n{rows}", "utf-8")
        options = "--roster", "roster.csv", "-o", directory
        return invoke("homework", *(arguments or SCENE_ARGUMENTS), *options, exit_code=exit_code)

    return create


def load_table(student_id, name, directory="hw"):
    return np.loadtxt(f"{directory}/students/{student_id}/{name}", delimiter=",", skiprows=1)


def save_table(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.6g", ",", header=header, comments="")


def grade(tmp_path):
    invoke("grade", "hw", "in")
    with (tmp_path / "hw" / "grades.csv").open(encoding="utf-8-sig") as file:
        return {row["id"] or row["file"]: row for row in csv.DictReader(file)}


def test_predictions_and_documents_get_their_true_risk(create_homework, tmp_path):
    create_homework(["007", "b", "c", "d"])
    x = load_table("007", "test.csv")
    save_table("in/007.csv", "x,y", np.sort(x), np.sin(7 * np.sort(x)))  # the truth, reordered
    x = load_table("b", "test.csv")
    (tmp_path / "in" / "Doe_b_assignment").mkdir()
    save_table("in/Doe_b_assignment/answer.csv", "prediction", 0 * x)
    scene = fdgui.experiment(data=fdgui.read_points("hw/students/c/train.csv"))
    scene = fdgui.edited(scene, "learners.0.family.degree", 1)
    fdgui.save(fdgui.Document(scenes=(scene,)), "in/C.toml")
    fdgui.save(fdgui.Document(scenes=(scene,)), "c.toml")
    invoke("run", "c.toml", "--at", "hw/students/d/test.csv", "--csv", "predictions", "in/d.csv")
    rows = grade(tmp_path)

    assert float(rows["007"]["true_risk"]) == pytest.approx(0.3**2, abs=1e-6)
    assert float(rows["b"]["excess_risk"]) == pytest.approx(np.mean(np.sin(7 * x) ** 2))
    line = np.polyfit(*load_table("c", "train.csv").T, 1)
    for student_id, column in (
        ("c", "true_risk"),
        ("c", "A: Polynomial, degree 1"),
        ("d", "true_risk"),
    ):
        x = load_table(student_id, "test.csv")
        expected = 0.3**2 + np.mean((np.polyval(line, x) - np.sin(7 * x)) ** 2)
        assert float(rows[student_id][column]) == pytest.approx(expected)


def test_classes_and_densities_are_scored_against_the_truth(create_homework, tmp_path):
    create_homework(["a"], "--set", "task=classification")
    save_table("in/a.csv", "y", np.zeros(1000))
    assert float(grade(tmp_path)["a"]["true_risk"]) == pytest.approx(0.5, abs=0.06)

    (tmp_path / "hw").rename(tmp_path / "old")
    create_homework(["a", "b"], "--set", "task=density", "--set", "data.kind=normal")
    data = fdgui.read_points("hw/students/b/train.csv", "density")
    scene = fdgui.experiment(task="density", data=data, learners=[{"family": {"kind": "gaussian"}}])
    fdgui.save(fdgui.Document(scenes=(scene,)), "in/b.toml")
    rows, training = grade(tmp_path), load_table("b", "train.csv")
    assert not Path("hw/students/b/test.csv").exists()  # a density could be fitted to it
    x = AnswerKey.load(Path("hw")).draw_test_sample("b").x
    expected = np.mean(norm.logpdf(x) - norm.logpdf(x, training.mean(), training.std()))
    assert float(rows["b"]["excess_risk"]) == pytest.approx(expected)
    assert "must be an fdgui document" in rows["a"]["problem"]


def test_bad_submission_is_a_row_with_its_reason(create_homework, tmp_path):
    reasons = {
        "absent": "No submission", "short": "has 2 rows", "text": "“soon”", "copied": "not those",
        "twice": "several files", "broken": "not valid TOML", "blank": "one column of predictions",
    }  # fmt: skip
    create_homework(reasons)
    x = load_table("absent", "test.csv")
    save_table("in/copied.csv", "x,y", x, x)
    save_table("in/blank.csv", "x", x)
    for name, text in {
        "short.csv": "y\n1\n2", "text.csv": "y\n" + "1\n" * 999 + "soon", "twice.csv": "",
        "twice.toml": "", "broken.toml": "[", "=stranger.csv": "",
    }.items():  # fmt: skip
        (tmp_path / "in" / name).write_text(text)
    rows = grade(tmp_path)
    for student_id, reason in reasons.items():
        row = rows[student_id]
        assert reason in row["problem"] and not row["true_risk"] and row["A: Polynomial, degree 1"]
    assert "student's ID" in rows["'=stranger.csv"]["problem"]


def test_document_must_hold_the_students_own_sample(create_homework, tmp_path):
    create_homework(["a", "b", "c"], "--set", "data.inputs.kind=grid")
    x, y = load_table("a", "train.csv")[3:].T  # leaving points out is allowed
    scene = fdgui.experiment(data=fdgui.Points.from_arrays(x, y, task="regression"))
    for student_id, submitted in ("a", scene), ("b", scene), ("c", fdgui.experiment()):
        fdgui.save(fdgui.Document(scenes=(submitted,)), f"in/{student_id}.toml")
    rows = grade(tmp_path)
    assert rows["a"]["true_risk"] and "not in this student's train.csv" in rows["b"]["problem"]
    assert "from a generator" in rows["c"]["problem"]


def test_tables_from_other_tools_and_course_sites_are_graded(create_homework, tmp_path):
    layouts = {  # by student ID: the file's name, its header and the format of a row
        "a": ("doe_a_991_a-14.csv", ",0\n", "{index},{y}"),
        "b": ("HW 1_b_attempt_2027-01-14-09-30-00_out.csv", "", "{x},{y}"),
        "c": ("c/test.csv", "x,y\n", "{x:.2f},{y}"),
        "14": ("14/14.csv", "y,Remarks\n", "{y},checked"),
    }
    create_homework(layouts)
    for student_id, (name, header, row_format) in layouts.items():
        inputs = enumerate(load_table(student_id, "test.csv"))
        lines = (row_format.format(index=index, x=x, y=np.sin(7 * x)) for index, x in inputs)
        (path := tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        path.write_text(header + "\n".join(lines))
    for name in "doe_a_992_train.csv", "c/script.py", "14/draft.csv":
        (tmp_path / "in" / name).write_text("0")
    risks = [float(row["true_risk"]) for row in grade(tmp_path).values()]
    assert risks == pytest.approx([0.3**2] * 4)


def test_student_files_reveal_neither_truth_nor_seed(create_homework, tmp_path):
    for directory in ("hw", "again"):
        arguments = *SCENE_ARGUMENTS, "--set", "irrelevant=1", "--set", "title=A sine"
        create_homework(["a", "b"], *arguments, directory=directory)
    seeds = tomllib.loads((tmp_path / "hw" / "answer-key.toml").read_text("utf-8"))["seeds"]
    text = "".join(path.read_text("utf-8") for path in (tmp_path / "hw/students").glob("*/*"))
    assert not any(word in text for word in ("sin(", "sine", "Irrelevant", *seeds.values()))
    samples = [load_table(name, "train.csv", d) for name in "ab" for d in ("hw", "again")]
    assert len({sample[0, 0] for sample in samples}) == 4
    assert load_table("a", "test.csv").shape == (1000, 2)


@pytest.mark.parametrize(
    "student_id", ["../x", "/tmp/x", "a\\b", "..", "NUL", "con .a", "COM¹", "a.", "A", "C:x", ""]
)
def test_id_that_is_no_directory_name_writes_nothing(create_homework, tmp_path, student_id):
    assert "Row" in create_homework(["a", student_id], exit_code=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "roster.csv"]


def test_answer_key_is_never_replaced_and_real_data_is_refused(create_homework):
    create_homework(["a"])
    assert "is not empty" in create_homework(["a"], exit_code=1)
    assert "needs a generator" in create_homework(["a"], "--set", "data.kind=engel", exit_code=1)


def test_working_directory_as_output_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_homework(fdgui.experiment(), ["a"], Path())
    assert Path("students/a/train.csv").exists() and len(list(Path().iterdir())) == 2


def test_cancelled_homework_leaves_nothing(tmp_path):
    def cancel_halfway(fraction_done):
        if fraction_done >= 0.5:
            raise Cancelled

    with pytest.raises(Cancelled), report_progress_to(cancel_halfway):
        write_homework(fdgui.experiment(), ["a", "b"], tmp_path / "hw")
    assert not list(tmp_path.iterdir())


ROSTERS = {
    "one column": "id\n007\n12\n",
    "no header": "007\n12\n",
    "unknown header": "学号\n007\n12\n",
    "semicolons": "Name;UserID\nX;007\nY;12\n",
    "title": "EE 101 roster\n\nName,NetID\nX,007\nY,12\n",
    "repeated course ID": "Course ID,Student ID\nEE1,007\nEE1,12\n",
    "Canvas": 'Student,ID,HW (1)\n,,Manual\n    Points Possible,,10\n"X, J",007,\n"Y, W",12,\n',
    "Brightspace": "OrgDefinedId,Username,End-of-Line Indicator\n#007,#x,#\n#12,#y,#\n",
    "Gradescope": "First Name,SID,Email\nX,007,x@example.edu\nY,12,y@example.edu\n",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ann\nbob\n", ["ann", "bob"]),
        ("id\n40123.0\n1.05\n", ["40123", "1.05"]),
        ("First name,ID number,Email address\nX,,x@example.edu\n", ["x@example.edu"]),
    ],
)
def test_roster_may_have_names_floats_or_email_addresses(tmp_path, text, expected):
    (path := tmp_path / "roster.csv").write_text(text)
    assert read_roster(path) == expected


@pytest.mark.parametrize("text", ROSTERS.values(), ids=ROSTERS)
def test_roster_keeps_every_id_as_typed(tmp_path, text):
    (path := tmp_path / "roster.csv").write_text(text, "utf-8")
    assert read_roster(path) == ["007", "12"]


def test_window_creates_and_grades_homework(open_window, tmp_path, monkeypatch):
    (roster := tmp_path / "roster.csv").write_text("id,login\n1,a\n")
    (submissions := tmp_path / "in").mkdir()
    directories = iter([tmp_path, tmp_path / "Week-3", submissions])
    prompts = "fdgui.ui.dialogs.prompts"
    monkeypatch.setattr(f"{prompts}.prompt_open_path", lambda *_: roster)
    monkeypatch.setattr(f"{prompts}.prompt_directory", lambda *_: next(directories))
    monkeypatch.setattr(f"{prompts}.prompt_save_path", lambda *_: tmp_path / "grades.csv")

    def fill_dialog(dialog):
        dialog.findChild(QLineEdit).setText("Week 3")
        dialog.findChild(QComboBox).setCurrentText("login")
        return dialog.findChild(QLabel, "homework.preview").text() == "1 student: a"

    monkeypatch.setattr(HomeworkDialog, "exec", fill_dialog)
    window = open_window()
    window.commands["homework"].trigger()
    assert (tmp_path / "Week-3/students/a/task.txt").read_text("utf-8").startswith("Week 3")
    save_table(submissions / "a.csv", "y", np.zeros(1000))
    window.commands["grade"].trigger()
    assert window.workspace.state.status_message == "1 of 1 students have a grade."


def test_test_inputs_follow_a_covariate_shift(create_homework):
    create_homework(["a"], "--set", 'data.test_inputs={ kind = "uniform", low = 2, high = 3 }')
    assert load_table("a", "train.csv")[:, 0].max() <= 1 < 2 <= load_table("a", "test.csv").min()
