"""fetch.py FOLDER REPOSITORY...: print the path of a GGUF file of the first model that can be had."""

import sys
from pathlib import Path

from convert import convert
from huggingface_hub import hf_hub_download


def fetch(folder: Path, repository: str) -> Path:
    name = repository.rpartition("/")[2]

    def download(file: str) -> Path:
        return Path(hf_hub_download(repository, file, local_dir=folder / name))

    if name.endswith("-GGUF"):
        model = folder / name / f"{name.removesuffix('-GGUF')}-Q8_0.gguf"
        return model if model.exists() else download(model.name)
    model = folder / name / f"{name}.gguf"
    if not model.exists():
        partial = model.with_suffix(".partial")
        convert(download("config.json"), download("tokenizer.json"), download("model.safetensors"), partial)
        partial.replace(model)
    return model


def main(folder: str, *repositories: str) -> int:
    for repository in repositories:
        try:
            print(fetch(Path(folder), repository))
            return 0
        except Exception as error:  # noqa: BLE001 - whatever the cause, the next model may do
            print(f"localmodel: {repository} cannot be had: {str(error).strip()[:300]}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
