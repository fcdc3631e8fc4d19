"""The small OViTAD of docs/ovitad.md on synthetic cohorts. Name `atrophy`, `none` or `memory` to run one."""

import re
import sys
import tempfile
import tomllib
from pathlib import Path

from dembench.baselines import ovitad_paper
from dembench.curation import import_cohort
from dembench.curation.synthetic.adni import synth_adni

PAGE = Path(__file__).resolve().parents[1] / "docs" / "ovitad.md"
SMALL = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1])
# Few slices and many steps, so that even a tiny network can learn who is who.
MEMORISING = {"image_size": 32, "patch_size": 32, "depth": 1, "dropout": 0, "slice_step": 14}
MEMORISING |= {"epochs": 40, "batch_size": 16, "learning_rate": 0.002, "rate_decay": 1}
CASES = {
    "atrophy": ({"effect": 1}, "ad-cn-mci", SMALL),
    "none": ({"effect": 0}, "ad-cn-mci", SMALL),
    "memory": ({"effect": 0, "subjects": 30, "settings": {"modality": "fMRI"}}, "ad-cn", SMALL | MEMORISING),
}


def main():
    for case in sys.argv[1:] or CASES:
        cohort, task, settings = CASES[case]
        with tempfile.TemporaryDirectory() as name:
            release = Path(name, "release")
            import_cohort("adni", synth_adni(Path(name, "adni"), **cohort), release)
            findings = ovitad_paper(release, Path(name, "out"), task=task, settings=settings)
        print(case)
        for table in (findings.tables()[0], findings.tables()[-1]):
            print(*("  " + " | ".join(row) for row in (table.header, *table.rows)), sep="\n")


if __name__ == "__main__":
    main()
