"""The tox hooks. They load in every project of anyone who has crosspin beside tox, so they import little."""

from collections.abc import Iterable

from tox.config.sets import ConfigSet
from tox.plugin import impl
from tox.report import HandledError
from tox.session.state import State
from tox.tox_env.register import ToxEnvRegister

from crosspin.errors import CrosspinError
from crosspin.project import Project
from crosspin.tox_plugin.stand_in import StandIn

# tox asks for extra names before it tells a plugin where the project is, but it reads this list only later.
_names: list[str] = []


@impl
def tox_register_tox_env(register: ToxEnvRegister) -> None:
    register.add_run_env(StandIn)


@impl
def tox_extend_envs() -> Iterable[str]:
    _names.clear()
    return _names


@impl
def tox_add_core_config(core_conf: ConfigSet, state: State) -> None:
    if not Project(core_conf["tox_root"]).matrix_files:
        return
    from crosspin.tox_plugin.environments import declare_cells

    required = next((each for each in core_conf["requires"] if each.name.lower() == "crosspin"), None)
    try:
        _names.extend(declare_cells(state, required.url if required else None))
    except CrosspinError as error:
        if required:  # otherwise `matrix/` may be some other tool's
            raise HandledError(f"crosspin: {error}") from None
