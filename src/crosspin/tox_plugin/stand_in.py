"""The kind of tox environment for a cell whose Python is not at hand."""

from tox.tox_env.python.virtual_env.runner import VirtualEnvRunner


class StandIn(VirtualEnvRunner):
    """It has tox's own Python, whatever a factor such as `py39` says, so that `crosspin run` gets to answer."""

    @staticmethod
    def id() -> str:
        return "crosspin-stand-in"

    @classmethod
    def extract_base_python(cls, env_name: str) -> None:
        return None
