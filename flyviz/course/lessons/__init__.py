"""Each lesson's exercises, in a module named after its notebook."""

import importlib
import pkgutil
from functools import cache

from flyviz.course.exercise import Exercise


@cache
def exercises() -> dict[str, Exercise]:
    lessons = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return {name: exercise for lesson in lessons for name, exercise in lesson.EXERCISES.items()}
