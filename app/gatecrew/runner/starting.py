"""How a run begins: on a new branch, or on one whose ledger is lost."""

from collections.abc import Awaitable, Callable
from itertools import count

from gatecrew.pipeline import export
from gatecrew.pipeline.entries import Adoption, Code
from gatecrew.pipeline.workflows import Workflow
from gatecrew.runner.site import Site


async def fresh(
    site: Site, number: int, title: str, taken: Callable[[str], Awaitable[bool]]
) -> tuple[str, Code]:
    """A name that no branch, folder or earlier run has, and the code to start from."""
    base = await site.tip(site.default_branch)
    code = Code(tree=await site.mirror.tree_of(base), base=base, base_branch=site.default_branch)
    first = export.run_name(number, title)
    branches = await site.heads(f"{export.branch_of(first)}*")
    names = (first if attempt == 1 else f"{first}-{attempt}" for attempt in count(1))
    while True:
        name = next(names)
        branch = export.branch_of(name)
        if not (
            branch in branches or await site.mirror.files(base, export.folder_of(name)) or await taken(branch)
        ):
            return name, code


async def adopt(site: Site, name: str, base_branch: str, workflow: Workflow) -> tuple[Adoption, Code]:
    """The branch's documents and code. Anyone who can push may have edited them, so they prove nothing."""
    commit = await site.tip(export.branch_of(name))
    named = {stage.file: stage.name for stage in workflow.stages if stage.file}
    files = await site.mirror.read_many(commit, await site.mirror.files(commit, export.folder_of(name)))
    read = (
        export.read_back(name, path, data.decode(errors="replace"), named)
        for path, data in sorted(files.items())
    )
    documents = tuple(document for document in read if document)
    code = await site.code_at(commit, base_branch, {document.path: document.text for document in documents})
    has_code = code.tree != await site.mirror.tree_of(code.base)
    return Adoption(commit=commit, documents=documents, has_code=has_code), code
