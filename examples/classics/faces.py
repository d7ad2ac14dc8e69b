"""The CMU faces: which way a head is turned, and whose it is.

faces.py FOLDER, which holds faces_4.tar.gz
"""

import shutil
import tarfile
from pathlib import Path

from common import OUT, TEXTBOOK, data_folder, evaluate, report, seeds, show, train

PERSON, POSE = 0, 1  # the parts of a file's name
CLASSIC = f"{TEXTBOOK} --initial-range 0.05 --validation 0 --scale none --momentum 0.3"


def unpack(archive: Path, lists: str, label: int) -> list[Path]:
    """The training list and the two test lists, each as a folder with one for each class."""
    with tarfile.open(archive) as tar:
        files = {Path(m.name).name: f.read() for m in tar if (f := tar.extractfile(m))}
    folders = [OUT / "faces" / f"{lists}_{part}" for part in ("train", "test1", "test2")]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        for line in files[f"{folder.name}.list"].decode().split():
            name = Path(line).name
            (folder / name.split("_")[label]).mkdir(parents=True, exist_ok=True)
            (folder / name.split("_")[label] / name).write_bytes(files[name])
    return folders


def run(title: str, folders: list[Path], options: str) -> None:
    scores = []
    for seed in seeds(10):
        train(folders[0], options, "--seed", seed)
        one, other = map(evaluate, folders[1:])
        right = one["accuracy"] * one["rows"] + other["accuracy"] * other["rows"]
        scores.append([one["accuracy"], other["accuracy"], right / (one["rows"] + other["rows"])])
    for i, lists in enumerate(["test list 1", "test list 2", "both"]):
        show(f"{title}, {lists}", [score[i] for score in scores])


def main() -> None:
    archive = data_folder("faces_4.tar.gz") / "faces_4.tar.gz"
    people = unpack(archive, "straighteven", PERSON)
    run("Person, defaults", people, "")
    run("Person, 960-20-20", people, f"{CLASSIC} --hidden 20 --learning-rate 0.3 --epochs 500")
    poses = unpack(archive, "all", POSE)
    run("Pose, defaults", poses, "")
    rate = "--learning-rate 0.1 --weight-decay 0.0003 --epochs 200"
    run("Pose, 960-3-4", poses, f"{CLASSIC} --hidden 3 {rate}")
    report(poses[2], "faces.html")


if __name__ == "__main__":
    main()
