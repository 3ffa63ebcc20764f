from support.results import cell, probe

from crosspin.results.baseline import Baselines
from crosspin.results.compare import compare, exit_status
from crosspin.results.store import Store

X, LINUX, MAC = {"x": "1.0"}, "linux-x86_64", "macos-arm64"
NO_WHEEL = cell(X, status="untestable", clash=None, platform=MAC)


def test_a_wheel_that_only_current_platform_lacks_is_no_change():
    assert compare(cell(X, probe()), NO_WHEEL) is None
    assert exit_status([(cell(X, probe()), NO_WHEEL)]) == 0
    assert compare(cell(X, probe(), platform=MAC), NO_WHEEL).kind == "broke"


def test_linux_is_compared_with_a_macs_result_if_it_has_none_and_the_mac_could_try(tmp_path):
    def baseline():
        return Baselines(Store(tmp_path, LINUX), tmp_path).get("sample", "x1.0")

    Store(tmp_path, MAC).accept([NO_WHEEL])
    assert baseline() is None
    Store(tmp_path, MAC).accept([cell(X, probe(), platform=MAC)])
    assert baseline().platform == MAC
    Store(tmp_path, LINUX).accept([cell(X, probe())])
    assert baseline().platform == LINUX
