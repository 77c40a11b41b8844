"""How much the server does at once."""

from pydantic import PositiveInt

from gatecrew.settings.environment import FromEnvironment


class ServerSettings(FromEnvironment):
    steps: PositiveInt = 32
    steps_per_installation: PositiveInt = 8
