"""The answer key: the scene and each student's secret seed, from which every sample follows."""

import secrets
import tomllib
from collections.abc import Sequence
from copy import replace
from pathlib import Path

import msgspec

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import ColumnNames, Sample
from engine.sources.sample_config import SampleConfig
from fdgui.document.schema import Document, Scene
from fdgui.document.serialization import dumps, loads
from fdgui.storage.file_errors import describe_os_error

KEY_FILE_NAME = "answer-key.toml"
TEST_POINT_COUNT = 1000
_KEY_FORMAT = 1
_SEED_BYTES = 16  # a document's 31-bit seed could be found from the sample, by trying them all


class _KeyFile(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    document: str
    seeds: dict[str, str]  # hexadecimal, by student ID


@dataclass(frozen=True, eq=False)
class AnswerKey:
    scene: Scene
    seeds: dict[str, int]

    @classmethod
    def generate(cls, scene: Scene, student_ids: Sequence[str]) -> AnswerKey:
        seeds = {student_id: secrets.randbits(8 * _SEED_BYTES) for student_id in student_ids}
        return cls(replace(scene.strip_inactive_state(), ghost=None), seeds)

    def __post_init__(self) -> None:
        config = self.scene.sample_config
        if reason := config.get_validation_error():
            raise Refusal(reason)
        if config.truth is None:
            raise Refusal("Homework is graded against the truth, so its scene needs a generator.")

    @classmethod
    def load(cls, directory: Path) -> AnswerKey:
        path = directory / KEY_FILE_NAME
        try:
            fields = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _KeyFile)
            seeds = {student_id: int(seed, 16) for student_id, seed in fields.seeds.items()}
        except OSError as error:
            raise Refusal(f"“{path}” cannot be read: {describe_os_error(error, path)}.") from None
        except (ValueError, msgspec.ValidationError) as error:
            raise Refusal(f"“{path}” is not an answer key: {error}.") from None
        if fields.format != _KEY_FORMAT:
            raise Refusal(f"“{path}” has format {fields.format}. A newer fdgui may open it.")
        return cls(loads(fields.document).scenes[0], seeds)

    def encode(self) -> bytes:
        import tomli_w

        seeds = {student_id: f"{seed:x}" for student_id, seed in self.seeds.items()}
        fields = _KeyFile(_KEY_FORMAT, dumps(Document(scenes=(self.scene,))), seeds)
        text = tomli_w.dumps(msgspec.to_builtins(fields), multiline_strings=True)
        return f"# Keep this file from the students. `fdgui grade` needs it.\n{text}".encode()

    def get_sample_config(self, student_id: str) -> SampleConfig:
        return replace(self.scene.sample_config, seed=self.seeds[student_id])

    def draw_training_sample(self, student_id: str) -> Sample:
        return _anonymize_columns(self.get_sample_config(student_id).draw_sample())

    def draw_test_sample(self, student_id: str) -> Sample:
        config = self.get_sample_config(student_id)
        return _anonymize_columns(config.draw_fresh_points(0, TEST_POINT_COUNT, is_test=True))


def _anonymize_columns(sample: Sample) -> Sample:
    """Return `sample` with default column names: one such as "Irrelevant 1" would be a hint."""
    return replace(sample, names=ColumnNames.build_default(sample.input_count, sample.class_count))
