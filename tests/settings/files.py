from gatecrew.settings.repository import PATH, from_files


def parse(data, defaults=None):
    """`None` stands for no file. `defaults` is the file in the owner's `.github` repository."""
    own, owners = ({} if file is None else {PATH: file} for file in (data, defaults))
    return from_files(own, owners)
