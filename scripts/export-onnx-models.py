"""Puts the models of `npm run bench:onnx` in a folder: two published exports, and four made by Optimum.

pip install optimum-onnx onnxruntime sentencepiece && python3 scripts/export-onnx-models.py FOLDER
"""

import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from optimum.exporters.onnx import main_export

PUBLISHED = ["Xenova/all-MiniLM-L6-v2", "Xenova/whisper-tiny"]
TASKS = {
    "microsoft/resnet-50": "image-classification",
    "google/vit-base-patch16-224": "image-classification",
    "facebook/dinov2-small": "feature-extraction",
    "google-t5/t5-small": "text2text-generation-with-past",
}

folder = Path(sys.argv[1])
for name in PUBLISHED:
    snapshot_download(name, local_dir=folder / Path(name).name)
for name, task in TASKS.items():
    main_export(name, folder / Path(name).name, task=task, do_validation=False)
