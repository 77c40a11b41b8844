"""The built-in workflows, from prompts/workflows/."""

from functools import cache
from importlib.resources import files
from typing import Any

from ruamel.yaml import YAML

from gatecrew.agents import catalog
from gatecrew.pipeline.value import Problem
from gatecrew.pipeline.workflows import Workflow, resolve

DEFAULT = "feature"


@cache
def _files() -> dict[str, dict[str, Any]]:
    folder = files("gatecrew") / "prompts" / "workflows"
    return {
        file.name.removesuffix(".yml"): YAML(typ="safe").load(file.read_bytes()) for file in folder.iterdir()
    }


def workflow_names() -> list[str]:
    """A workflow can be started if it has a file of its own name. The rest are parts."""
    return sorted(name for name, definitions in _files().items() if name in definitions)


@cache
def workflow(name: str) -> Workflow:
    if name not in workflow_names():
        raise Problem(f"There is no workflow named {name!r}. Choose from: {', '.join(workflow_names())}.")
    definitions = {key: stages for file in _files().values() for key, stages in file.items()}
    flags = {task: catalog.task(task).flags for task in catalog.task_names()}
    return resolve(name, definitions, catalog.role_names(), flags)
