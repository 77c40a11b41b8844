"""The names that people see on GitHub."""

TRIGGER = "gatecrew"
PLAN_LABEL = "gatecrew:plan"
WORKING, NEEDS_YOU, READY = STATE_LABELS = ("gatecrew/working", "gatecrew/needs-you", "gatecrew/ready")
BRANCH_PREFIX = "gatecrew/"
CHECK_PREFIX = "gatecrew/"
EXPORT_FOLDER = "docs/briefs"


def is_trigger(label: str) -> bool:
    """GitHub ignores letter case in labels."""
    return label.casefold().partition(":")[0].strip() == TRIGGER
