"""fetch.py FOLDER REPOSITORY...: print the path of the first model that can be had, as Ollama imports it."""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download


def fetch(folder: Path, repository: str) -> Path:
    name = repository.rpartition("/")[2]
    if name.endswith("-GGUF"):
        return Path(hf_hub_download(repository, f"{name.removesuffix('-GGUF')}-Q8_0.gguf", local_dir=folder / name))
    return Path(snapshot_download(repository, local_dir=folder / name, allow_patterns=["*.safetensors", "*.json"], ignore_patterns=["*/*"]))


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
