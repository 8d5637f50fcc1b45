"""The one exception that users are meant to see."""


class RegistryError(Exception):
    """The data is wrong or was refused. The message names the cause and the way out; commands exit 1."""
