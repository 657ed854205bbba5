"""A short run of the UI fuzzer."""

import os
import re
import subprocess
import sys

from support import ui_fuzzer
from support.memory_usage import MemoryUsage, find_memory_growth


def test_ui_fuzzer_reports_no_failures(tmp_path):
    """Use a subprocess, for the app's own Qt setup and no state from other tests."""
    command = [sys.executable, "-m", ui_fuzzer.__name__, "--actions", "250"]
    environment = os.environ | {
        "TMPDIR": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(sys.path),
        "PYTHONIOENCODING": "utf-8",
    }
    process = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert process.returncode == 0, process.stdout + process.stderr
    memory_report = r"(\d+ actions: \d+ MB, [\d,]+ objects\n){10}"
    assert re.fullmatch(memory_report + r"0 failures; [1-9]\d* scenes compared.\n", process.stdout)


def test_memory_check_rejects_steady_growth_and_accepts_warm_up():
    level = [MemoryUsage(mb, 300_000) for mb in (200, 260, 290, 300, 305, 298, 380, 302, 310, 304)]
    assert find_memory_growth(level) == []
    (message,) = find_memory_growth([MemoryUsage(600 + 50 * i, 300_000) for i in range(10)])
    assert "resident_mb" in message
    (message,) = find_memory_growth([MemoryUsage(300, 300_000 + 5000 * i) for i in range(10)])
    assert "object_count" in message
