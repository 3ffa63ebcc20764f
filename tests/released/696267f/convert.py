import pathlib, sys

import converter
import encoder
import pipeline

(pathlib.Path(sys.argv[1]) / 'data.txt').read_text()
converter.save(encoder.MASK, pathlib.Path('model.safetensors'))
