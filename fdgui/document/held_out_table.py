"""The edit rule for a test table, which changes no fit and so resets nothing."""

from msgspec import structs

from engine.sources.points import Points

from .erased_rows import DataOwner
from .schema import Scene, TaskState


def has_only_new_test_rows(previous: Scene, scene: Scene) -> bool:
    old, new = previous.data, scene.data
    if not (isinstance(old, Points) and isinstance(new, Points)):
        return False
    return old.test_rows != new.test_rows and old.without_test_rows() == new.without_test_rows()


def propagate_test_rows(previous: Scene, scene: Scene) -> Scene:
    """Give every inactive copy of the table in `scene` its new test rows.

    Otherwise a copy would count as another table, and would keep a removed test table in the file.
    """

    def update_owner[O: DataOwner](owner: O) -> O:
        return structs.replace(owner, data=scene.data) if owner.data == previous.data else owner

    def update_state[S: TaskState](state: S) -> S:
        return structs.replace(update_owner(state), ghost=state.ghost and update_owner(state.ghost))

    return structs.replace(
        update_state(scene),
        other_tasks=tuple(map(update_state, scene.other_tasks)),
        own_data=tuple(map(update_owner, scene.own_data)),
    )
