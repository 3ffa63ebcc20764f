def test_pack(probe):
    probe.stage("import")
    import halfpack
    import numpy as np

    probe.stage("convert")
    mask = np.triu(np.full((8, 8), np.finfo(np.float32).min), k=1)
    path = probe.folder / "packed.safetensors"
    halfpack.pack({"mask": mask}, path, clamp=probe.workaround == "clamp")
    probe.scan(path)
