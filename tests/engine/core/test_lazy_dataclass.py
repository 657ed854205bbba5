"""The deferred decorator is compared with the standard one."""

import copy
import dataclasses
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from engine.core.lazy_dataclass import dataclass


def define_classes(decorator):
    @decorator(frozen=True)
    class Base:
        x: int

    @decorator(frozen=True, kw_only=True)
    class Derived(Base):
        items: tuple = dataclasses.field(default_factory=tuple)

    return Base, Derived


def define_stdlib_subclass(base):
    return dataclasses.make_dataclass("Subclass", [("y", int)], bases=(base,), frozen=True)


@pytest.mark.parametrize(
    "use_class",
    [
        lambda cls: repr(cls(1)),
        lambda cls: (cls(1) == cls(1), cls(1) == cls(2), hash(cls(1))),
        lambda cls: copy.replace(cls(1), items=(2,)).items,
        lambda cls: [field.name for field in dataclasses.fields(cls)],
        lambda cls: str(inspect.signature(cls)),
        lambda cls: repr(define_stdlib_subclass(cls)(1, 2)),
        lambda cls: vars(type("Undecorated", (cls,), {})(1)),
    ],
)
def test_first_use_matches_standard_decorator(use_class):
    actual_class, expected_class = (
        define_classes(decorator)[1] for decorator in (dataclass, dataclasses.dataclass)
    )
    assert "__init__" not in vars(actual_class)
    assert use_class(actual_class) == use_class(expected_class)


def test_unpickling_processes_the_class(monkeypatch):
    def define_global_class():
        cls = define_classes(dataclass)[0]
        cls.__module__, cls.__qualname__ = "pickle", "Base"
        monkeypatch.setattr(pickle, "Base", cls, raising=False)

    define_global_class()
    serialized = pickle.dumps(pickle.Base(1))
    define_global_class()
    instance = pickle.loads(serialized)
    assert repr(instance) == "Base(x=1)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        instance.x = 2


def test_concurrent_first_instantiation_returns_equal_instances():
    def create_instance(cls):
        barrier.wait()
        return cls(1)

    barrier = Barrier(4)
    with ThreadPoolExecutor(4) as executor:
        for _ in range(20):
            cls = define_classes(dataclass)[1]
            assert set(executor.map(create_instance, [cls] * 4)) == {cls(1)}


def test_invalid_class_raises_on_every_instantiation():
    @dataclass
    class Invalid:
        x: int = 0
        y: int

    for _ in range(2):
        with pytest.raises(TypeError, match="non-default argument"):
            Invalid(1, 2)
