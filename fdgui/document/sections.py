"""The titles of the gallery's sections, in order, by a document's `section`."""

from .lessons import lesson, lesson_names

SECTION_TITLES = {
    "start": "Start here",
    "2.1": "The learning problem",
    "2.1.1": "The role of the learning machine",
    "2.1.2": "Common learning tasks",
    "2.1.3": "The scope of the formulation",
    "2.2": "Classical approaches",
    "2.2.1": "Density estimation",
    "2.2.2": "Classification",
    "2.2.3": "Regression",
    "2.2.4": "Stochastic approximation",
    "2.2.5": "Solving problems with finite data",
    "2.2.6": "Nonparametric methods",
    "2.3": "Adaptive learning",
    "2.3.1": "Philosophy and major concepts",
    "2.3.2": "Prior knowledge and model complexity",
    "2.3.3": "Inductive principles",
    "2.4": "Summary",
    "beyond": "Beyond the chapter",
    "": "Other lessons",
}


def format_section(section: str) -> str:
    title = SECTION_TITLES.get(section, "")
    return f"{section} {title}".strip() if section[:1].isdigit() else title


def group_lessons_by_section() -> dict[str, list[str]]:
    """Return the lessons' names by top-level section, so that 2.3.1 is under 2.3."""
    groups: dict[str, list[str]] = {section: [] for section in SECTION_TITLES}
    for name in lesson_names():
        section = ".".join(lesson(name).section.split(".")[:2])
        groups[section if section in groups else ""].append(name)
    return {section: names for section, names in groups.items() if names}
