"""The examples in the README and the docs run as they are written, on drawn faces."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from videos import face_frames, write

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_links_lead_to_a_file_and_a_heading():
    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20
    for page, file, anchor in links:
        text = (page.parent / file).read_text(encoding="utf-8", errors="ignore")  # or a picture
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings], (
            page,
            anchor,
        )


def test_the_examples_run(tmp_path):
    rows = [(f"{number}.mp4", ["control", "dementia"][number % 2], f"p{number}") for number in range(6)]
    for number, (name, *_) in enumerate(rows):
        write(tmp_path / name, face_frames(260, seed=number))
    pd.DataFrame(rows, columns=["source", "label", "subject"]).to_csv(tmp_path / "clips.csv", index=False)
    shutil.copy(tmp_path / "0.mp4", tmp_path / "interview.mp4")
    table = pd.DataFrame(rows, columns=["id", "label", "subject"]).assign(probability=0.5, sex="f")
    for name in ("labels.csv", "predictions.csv", "other.csv"):
        table.to_csv(tmp_path / name, index=False)
    (tmp_path / "my_model.py").write_text(blocks("docs/models.md", "python")[0])

    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shell = [
        blocks("README.md", "sh")[1],
        *(
            block
            for name in ("tracking", "models", "scoring", "releases")
            for block in blocks(f"docs/{name}.md", "sh")
        ),
    ]
    python = [block for page in PAGES for block in blocks(page, "python")]
    for command in (["sh", "-ec", "\n".join(shell)], [sys.executable, "-c", "\n".join(python)]):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert all((tmp_path / made).exists() for made in ("site/index.html", "my-run/run.json", "interview.npz"))
