"""A short run of the file fuzzer on every reader."""

import pytest
from support.file_fuzzer import READERS, try_load_corrupt_file

# Each xls file is parsed in a subprocess, so that reader gets the fewest rounds.
ROUNDS_BY_READER = {"formula": 1000, "xls": 12, "ods": 40}


@pytest.mark.parametrize("reader", READERS)
def test_corrupt_file_loads_or_raises_refusal(reader, tmp_path):
    results = {
        try_load_corrupt_file(reader, seed, tmp_path)
        for seed in range(ROUNDS_BY_READER.get(reader, 100))
    }
    assert results == {True, False}
