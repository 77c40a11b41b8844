"""The diagrams in docs/workflows.md. To draw them again: python -m tests.stages.diagrams"""

from pathlib import Path

from gatecrew.stages.library import Library
from tests.generated import filled

PAGE = Path(__file__).parents[2] / "docs/workflows.md"
SHAPES = {"agent": '["{}"]', "review": '["{}"]', "gate": '{{{{"{}"}}}}', "spawn": '[["{}"]]'}


def node(index, stage):
    who = stage.agent or stage.by or ("four reviewers" if stage.review else "")
    lines = [f"<b>{stage.name}</b>", who, stage.spawn and f"a {stage.spawn} run each"]
    if stage.when:
        lines.append(f"<i>if {' or '.join(stage.when)}</i>")
    return f"s{index}" + SHAPES.get(stage.kind, '(["{}"])').format("<br>".join(filter(None, lines)))


def diagram(workflow):
    stages = list(enumerate(workflow.stages))
    forward = [index for index, stage in stages if not stage.only_back]
    lines = [node(index, stage) for index, stage in stages]
    lines.append(" --> ".join(f"s{index}" for index in forward))
    for index, stage in stages:
        if stage.only_back:
            lines.append(f"s{index} --> s{next(at for at in forward if at > index)}")
        for target in dict.fromkeys(stage.back.values()):
            outcomes = ", ".join(outcome for outcome, to in stage.back.items() if to == target)
            limit = f" ({stage.max})" if stage.max else ""
            lines.append(f's{index} -. "{outcomes}{limit}" .-> s{workflow.index(target)}')
    return "\n".join(["```mermaid", "flowchart TD", *(f"  {line}" for line in lines), "```"])


def page():
    library = Library.built_in()
    rows = [f"| [`{name}`](#{name}) | {about} |" for name, about in library.startable.items()]
    drawn = [*library.startable, "group", "task", "review"]
    blocks = {name: diagram(library.workflow(name)) for name in drawn}
    return filled(PAGE, {**blocks, "list": "\n".join(["| workflow | for |", "|---|---|", *rows])})


if __name__ == "__main__":
    PAGE.write_text(page())
