def test_assemble(probe):
    probe.stage("import")
    import encoder
    import pipeline


def test_convert(probe):
    probe.stage("import")
    import converter
    import encoder

    mask = [max(value, -1e4) for value in encoder.MASK] if probe.workaround == "clamp" else encoder.MASK

    def convert():
        probe.stage("convert")
        converter.save(mask, probe.folder / "model.safetensors")
        probe.scan(probe.folder / "model.safetensors")

    probe.once(convert, content=repr(mask), packages=["converter"])
