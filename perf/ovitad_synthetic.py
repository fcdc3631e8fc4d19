"""The small OViTAD of docs/ovitad.md on synthetic cohorts: with atrophy, without, and on leaky splits."""

import re
import tempfile
import tomllib
from pathlib import Path

from dembench.baselines import ovitad_paper
from dembench.curation import import_cohort
from dembench.curation.synthetic.adni import synth_adni

PAGE = Path(__file__).resolve().parents[1] / "docs" / "ovitad.md"


def main():
    small = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1])
    for effect in (1, 0):
        with tempfile.TemporaryDirectory() as name:
            release = Path(name, "release")
            import_cohort("adni", synth_adni(Path(name, "adni"), effect=effect), release)
            findings = ovitad_paper(release, Path(name, "out"), task="ad-cn-mci", settings=small)
        print(f"Effect {effect}")
        for table in (findings.tables()[0], findings.tables()[-1]):
            print(*("  " + " | ".join(row) for row in (table.header, *table.rows)), sep="\n")


if __name__ == "__main__":
    main()
