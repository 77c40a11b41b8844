"""What an override lets onto the branch."""

from gatecrew.evidence import secrets
from gatecrew.pipeline.decisions import Refusal
from gatecrew.pipeline.entries import Overridden
from gatecrew.pipeline.state import State
from gatecrew.render import text
from gatecrew.runner.site import Site
from gatecrew.store.ledgers import Ledgers


async def with_withheld(
    entry: Overridden, site: Site, ledgers: Ledgers, run: str, state: State
) -> Overridden | Refusal:
    """The entry, with the files that it lets be pushed."""
    if not state.unpushed:
        return entry
    await site.restore(ledgers, run, state, state.started.code.tree)
    if found := await secrets.find(site.mirror, state.code.base, state.code.tree):
        where = ", ".join(text.code(f"{secret.path}:{secret.line}") for secret in found[:5])
        return Refusal(
            f"The withheld code holds what looks like a secret, at {where}, and no override pushes one. "
            "`/retry` has it taken out."
        )
    shown = state.head.code if state.head else state.started.code
    changes = await site.mirror.changes(shown.tree, state.code.tree)
    return entry.model_copy(
        update={"withheld": tuple(each.path.encode(errors="replace").decode() for each in changes)}
    )
