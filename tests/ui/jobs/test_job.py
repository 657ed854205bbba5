"""Cancellation and ordering of background jobs."""

import threading

import pytest
from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication, QPushButton, QWidget
from support.driver import wait_until

from engine.core.progress import Cancelled, checkpoint
from fdgui.ui.jobs.job import Job, JobQueue
from fdgui.ui.jobs.modal_job import run_modal_job


def report_progress_until(event):
    for _ in range(5000):  # 10 s
        checkpoint(0.5)
        if event.wait(0.002):
            return "finished"
    return "timed out"


@pytest.fixture
def job_queue(qapp):
    parent = QObject()
    job_queue = JobQueue("test", parent)
    yield job_queue
    job_queue.close()


def test_new_job_cancels_earlier_ones_and_only_its_end_is_reported(job_queue):
    finished_jobs = []
    job_queue.job_finished.connect(finished_jobs.append)
    job_queue.submit_job(running_job := Job(lambda: report_progress_until(threading.Event())))
    wait_until(lambda: job_queue.fraction_done == 0.5, 10)
    job_queue.submit_job(failing_job := Job(lambda: 1 / 0))
    wait_until(lambda: not job_queue.is_busy, 10)
    assert finished_jobs == [failing_job]
    with pytest.raises(Cancelled):
        running_job.get_result()
    with pytest.raises(ZeroDivisionError):
        failing_job.get_result()


def test_grace_period_applies_only_to_a_started_job(job_queue):
    event = threading.Event()
    jobs = [Job(lambda: report_progress_until(event), get_grace_period=lambda: 60) for _ in "abc"]
    job_queue.submit_job(jobs[0])
    wait_until(lambda: job_queue.fraction_done, 10)
    for job in jobs[1:]:
        job_queue.submit_job(job)
    event.set()
    assert jobs[0].get_result() == jobs[2].get_result() == "finished"
    with pytest.raises(Cancelled):
        jobs[1].get_result()


def test_cancel_button_cancels_modal_job(qtbot):
    qtbot.addWidget(parent := QWidget())
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().findChild(QPushButton).click())
    with pytest.raises(Cancelled):
        run_modal_job(parent, "Waiting…", lambda: report_progress_until(threading.Event()))
