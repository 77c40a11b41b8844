"""Parts of the docs that are made from the data."""


def filled(page, blocks):
    """The page's text, with each block between `<!-- generated: NAME -->` and `<!-- end -->`."""
    text = page.read_text()
    for name, block in blocks.items():
        start = f"<!-- generated: {name} -->"
        before, after = text.split(start)
        text = f"{before}{start}\n{block}\n{after[after.index('<!-- end -->') :]}"
    return text
