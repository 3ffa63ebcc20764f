import numpy as np
import pytest
import tensorflow as tf

from crosspin.cell.tflite import samples


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("signature", "array", "sample"),
    [
        ((1, 8), (3, 1, 8), (1, 8)),
        ((1, 8), (3, 8), (1, 8)),
        ((None, 8), (3, 8), (1, 8)),
        ((None, 8), (3, 5, 8), (5, 8)),
        ((), (3,), ()),
        (None, (3, 2, 2), (2, 2)),
    ],
)
def test_the_first_axis_counts_samples(signature, array, sample):
    fitted = samples.fit({"x": ones(*array)}, {"x": tf.TensorSpec(signature)})
    assert [arguments["x"].shape for arguments in fitted] == [sample] * 3


def test_samples_are_laid_out_as_the_interpreter_reads_them():
    array = np.asfortranarray(np.arange(6).reshape(2, 3).astype(">f4"))
    _, second = samples.fit({"x": array}, {"x": tf.TensorSpec((3,))})
    assert second["x"].data.tobytes() == np.float32([3, 4, 5]).tobytes()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": ones(3, 8)}, "names"),
        ({"x": ones(3, 8), "y": ones(3, 8), "z": ones(3, 8)}, "names"),
        ({"x": ones(3, 8), "y": ones(3, 8, dtype=np.float64)}, "y has the wrong dtype"),
        ({"x": ones(3, 8), "y": ones(3, 7)}, "y has the wrong shape"),
        ({"x": ones(3, 8), "y": ones(3, 2, 8)}, "y has the wrong shape"),
        ({"x": ones(3, 8), "y": ones()}, "y has the wrong shape"),
        ({"x": ones(3, 8), "y": ones(2, 8)}, "same number"),
        ({"x": ones(0, 8), "y": ones(0, 8)}, "at least one"),
        ({"x": ones(3, 8), "y": ones(3, 8) * np.inf}, "y holds inf or NaN"),
    ],
)
def test_samples_that_do_not_fit_are_refused(arrays, message):
    with pytest.raises(samples.UnusableInput, match=message):
        samples.fit(arrays, dict.fromkeys("xy", tf.TensorSpec((1, 8))))


@pytest.mark.parametrize(
    "write",
    [
        lambda file: None,
        lambda file: file.write(b"x,y\n1,2\n"),
        lambda file: np.save(file, ones(3)),
        lambda file: np.savez(file, x=np.array([{}], dtype=object)),
    ],
    ids=["empty", "text", "npy", "pickle"],
)
def test_other_files_are_refused(tmp_path, write):
    with (tmp_path / "inputs.npz").open("wb") as file:
        write(file)
    with pytest.raises(samples.UnusableInput, match=r"is no \.npz file"):
        samples.read(tmp_path / "inputs.npz")


def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "inputs.npz", x=ones(10_000))
    assert samples.read(tmp_path / "inputs.npz")["x"].shape == (10_000,)
    monkeypatch.setattr(samples, "MAX_BYTES", 10_000)
    with pytest.raises(samples.UnusableInput, match="fewer samples"):
        samples.read(tmp_path / "inputs.npz")
