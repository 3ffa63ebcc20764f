"""Measure the speed, memory and start-up of the scanner. Needs 2 GiB in the temporary folder."""

import argparse
import json
import mmap
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
import psutil
from ai_edge_litert import schema_py_generated as litert

from crosspin.scan import scan_file

MIB = 1 << 20
GIB = 1 << 30
TENSOR_BYTES = 32 * MIB
READ_BUFFERS = (MIB // 4, MIB, 4 * MIB)


def write_safetensors(path: Path, tensors: int, values: int) -> None:
    """Streams float16 weights to a file. Its last value is inf, which a scan must find."""
    block = np.random.default_rng(0).standard_normal(values, np.float32).astype(np.float16)
    entries = {
        f"w{i}": {"dtype": "F16", "shape": [values], "data_offsets": [i * block.nbytes, (i + 1) * block.nbytes]}
        for i in range(tensors)
    }
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for index in range(tensors):
            block[-1] = np.inf if index == tensors - 1 else 0
            file.write(block.data)
        os.fsync(file.fileno())


def write_small_models(folder: Path) -> list[Path]:
    paths = [folder / f"small.{suffix}" for suffix in ("safetensors", "onnx", "tflite")]
    write_safetensors(paths[0], 1, 8)
    weight = onnx.numpy_helper.from_array(np.float16([np.inf]), "w")
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], [weight])), paths[1])
    subgraph = litert.SubGraphT(tensors=[litert.TensorT(shape=[1], buffer=1)])
    buffers = [litert.BufferT(), litert.BufferT(data=np.float32([np.inf]).view(np.uint8))]
    builder = flatbuffers.Builder()
    builder.Finish(litert.ModelT(version=3, subgraphs=[subgraph], buffers=buffers).Pack(builder), b"TFL3")
    paths[2].write_bytes(builder.Output())
    return paths


def only_read(path: Path, buffer_bytes: int) -> None:
    buffer = bytearray(buffer_bytes)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def isfinite(path: Path) -> None:
    with path.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
        values = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.float16, offset=start)
    assert sum(not np.isfinite(values[start : start + MIB]).all() for start in range(0, len(values), MIB)) == 1


def scan(path: Path) -> None:
    assert [finding.posinf for finding in scan_file(path).findings] == [1]


def command(path: Path) -> list[str]:
    return [sys.executable, "-m", "crosspin", "scan", str(path)]


def run_command(path: Path) -> None:
    assert "1 +inf" in subprocess.run(command(path), capture_output=True, text=True).stdout


def peak_resident(path: Path) -> int:
    """Sampled, because a child's own high-water mark starts from its parent's."""
    process, peak = psutil.Popen(command(path), stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.001)
    return peak


def best_times(jobs: dict[str, Callable[[], None]], rounds: int) -> dict[str, tuple[float, float]]:
    """Least wall and processor seconds. The jobs take turns, so that a busy spell hits them alike."""
    best = dict.fromkeys(jobs, (float("inf"), float("inf")))
    for _ in range(rounds):
        for name, job in jobs.items():
            wall, processor = time.perf_counter(), time.process_time()
            job()
            best[name] = (
                min(best[name][0], time.perf_counter() - wall),
                min(best[name][1], time.process_time() - processor),
            )
    return best


def report_speed(path: Path, rounds: int) -> None:
    jobs = {f"read{size}": lambda size=size: only_read(path, size) for size in READ_BUFFERS}
    best = best_times({**jobs, "isfinite": lambda: isfinite(path), "scan": lambda: scan(path)}, rounds)
    gib = path.stat().st_size / GIB
    for index, clock in enumerate(("wall time", "processor time")):
        read = gib / min(best[name][index] for name in jobs)
        numpy, ours = gib / best["isfinite"][index], gib / best["scan"][index]
        print(
            f"GiB/s of {clock}: reading {read:.1f}, np.isfinite {numpy:.1f}, scan {ours:.1f} "
            f"({ours / numpy:.1f} times np.isfinite, {ours / read:.0%} of reading)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, NumPy {np.__version__}, best of {rounds}")
    with tempfile.TemporaryDirectory() as folder:
        small = write_small_models(Path(folder))
        scan(small[0])  # loads the reader, so that start-up is not timed
        large = Path(folder, "large.safetensors")
        write_safetensors(large, 2 * GIB // TENSOR_BYTES, TENSOR_BYTES // 2)
        report_speed(large, rounds)
        tracemalloc.start()
        scan(large)
        print(f"allocated by the scan: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()
        print(f"resident, whole command: {peak_resident(large) / 1e6:.0f} MB")
        startups = best_times({path.suffix: lambda path=path: run_command(path) for path in small}, rounds)
        print("start-up:", ", ".join(f"{suffix} {wall:.2f} s" for suffix, (wall, _) in startups.items()))


if __name__ == "__main__":
    main()
