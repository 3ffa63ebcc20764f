import pickle
import zipfile
from array import array
from collections import deque
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scan.planting import found

from crosspin.errors import BadInput
from crosspin.scan import scan_file

FROM_TORCH = Path(__file__).parents[1] / "from_torch"
NETWORK = [("0.weight", "weight", 1, 0, 0), ("1.running_var", "weight", 0, 0, 1)]


def members_of(name):
    with zipfile.ZipFile(FROM_TORCH / name) as archive:
        return {member.partition("/")[2]: archive.read(member) for member in archive.namelist()}


def write(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(f"archive/{name}", data)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.pt"


def test_each_type():
    findings = found(FROM_TORCH / "types.pt")
    assert len(findings) == 12
    assert {finding[1:] for finding in findings} == {("weight", 0, 0, 1)}
    plain = [each for each in scan_file(FROM_TORCH / "types.pt").findings if "complex" not in each.tensor]
    assert [each.dtype for each in plain] == [each.tensor for each in plain]


def test_views_and_what_lies_outside_them():
    assert found(FROM_TORCH / "views.pt") == [
        ("embedding", "weight", 1, 0, 0),
        ("expanded", "weight", 1, 0, 0),
        ("head", "weight", 1, 0, 0),
        ("second", "weight", 0, 1, 0),
        ("storage of columns [0:8]", "storage", 0, 0, 1),
        ("storage of first, second [8:12]", "storage", 0, 0, 1),
    ]


def test_a_training_checkpoint():
    assert found(FROM_TORCH / "nested.ckpt") == [
        ("array", "weight", 0, 0, 1),
        ("averages.1", "weight", 0, 0, 1),
        ("channels.1", "weight", 1, 0, 0),
        ("losses", "attribute", 0, 0, 1),
        ("optimizer.state.0.exp_avg", "weight", 0, 1, 0),
        ("quantized", "scale", 1, 0, 0),
        ("sparse.1.1", "weight", 1, 0, 0),
        ("state_dict.0.weight", "weight", 1, 0, 0),
        ("state_dict.1.running_var", "weight", 0, 0, 1),
        ("tagged", "weight", 1, 0, 0),
    ]


@pytest.mark.parametrize("name", ["module.pt", "protocol4.pth", "traced.pt"])
def test_whole_modules_get_the_names_of_their_state_dict(name):
    assert found(FROM_TORCH / name) == NETWORK
    assert scan_file(FROM_TORCH / name).format == "pytorch"


def test_torchscript_constants_and_code():
    scan = scan_file(FROM_TORCH / "masking.pt")
    assert [(each.tensor, each.nan) for each in scan.findings] == [("CONSTANTS.0", 1)]
    [unread] = scan.unread
    assert "TorchScript code may have inf or nan" in unread


@pytest.mark.parametrize("name", ["training_args.bin", "legacy_training_args.bin"])
def test_a_file_without_tensors_is_clean(name):
    assert found(FROM_TORCH / name) == []


@pytest.mark.parametrize(
    ("name", "reason"), [("legacy.pt", "before PyTorch 1.6"), ("opaque.pt", "meta device"), ("opaque.pt", "100 bytes")]
)
def test_unread(name, reason):
    assert reason in " ".join(scan_file(FROM_TORCH / name).unread)


def test_repacked_with_compression(path):
    assert found(write(path, members_of("views.pt"), zipfile.ZIP_DEFLATED)) == found(FROM_TORCH / "views.pt")


def test_big_endian(path):
    members = members_of("module.pt") | {"byteorder": b"big"}
    members |= {
        name: np.frombuffer(data, "u4").byteswap().tobytes() for name, data in members.items() if name[:5] == "data/"
    }
    assert found(write(path, members)) == NETWORK


def test_every_storage_is_accounted_for(path):
    members = members_of("module.pt")
    assert scan_file(write(path, members | {"data/99": bytes(8)})).unread == (
        "data/99: no tensor uses this part of the archive",
    )
    with pytest.raises(BadInput, match="reaches past the end"):
        scan_file(write(path, members | {"data/0": bytes(8)}))
    del members["data/0"]
    with pytest.raises(BadInput, match=r"the storage of 0\.weight is missing"):
        scan_file(write(path, members))


def test_an_unknown_type_and_another_kind_of_archive(path):
    members = members_of("views.pt")
    members["data.pkl"] = members["data.pkl"].replace(b"FloatStorage", b"NewerStorage")
    assert "first, second: unknown data type NewerStorage" in scan_file(write(path, members)).unread
    assert not scan_file(write(path, {"models/model.json": b"{}"})).complete


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_the_pickle_is_not_run(path, protocol):
    marker = path.with_name("marker")

    class Touch:
        def __reduce__(self):
            return open, (str(marker), "w")

    loop = [Touch()]
    loop.append(loop)
    assert found(write(path, {"data.pkl": pickle.dumps(loop, protocol)})) == []
    assert not marker.exists()


def test_two_checkpoints_in_one_file(path):
    path.write_bytes((FROM_TORCH / "module.pt").read_bytes() + (FROM_TORCH / "training_args.bin").read_bytes())
    assert "bytes before the last archive" in scan_file(path).unread[0]


def test_deep_nesting(path):
    assert found(write(path, {"data.pkl": b"\x80\x02N" + b"\x85" * 50_000 + b"."})) == []


@pytest.mark.parametrize("name", ["nested.ckpt", "protocol4.pth"])
@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(random=st.randoms(use_true_random=True))
def test_a_damaged_pickle_is_refused_or_scanned(tmp_path_factory, name, random):
    members = members_of(name)
    data = bytearray(members["data.pkl"])
    data[random.randrange(len(data))] = random.randrange(256)
    path = write(tmp_path_factory.getbasetemp() / "damaged.pt", members | {"data.pkl": data})
    try:
        scan = scan_file(path)
    except BadInput as error:
        assert "damaged" in str(error).removeprefix(str(path))
    else:
        assert scan.findings or scan.unread


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize(
    "values", [(1.0, np.nan), deque([np.nan]), list(np.array([1, np.nan], "f4")), [np.float64("nan")]], ids=repr
)
def test_any_sequence_of_floats_is_read(path, values, protocol):
    assert found(write(path, {"data.pkl": pickle.dumps({"std": values}, protocol)})) == [("std", "attribute", 0, 0, 1)]


@pytest.mark.parametrize("values", [np.ma.array([np.nan]), array("f", [np.nan])], ids=["masked", "array"])
def test_other_small_arrays_are_unread(path, values):
    assert scan_file(write(path, {"data.pkl": pickle.dumps({"std": values}, 4)})).unread


def test_the_scale_of_a_quantized_module():
    assert found(FROM_TORCH / "quantized.pt") == [("0.scale", "scale", 1, 0, 0)]
