"""What torch's `collect_env` alone says.

Its other lines are labelled versions, or rows of pip and conda.
"""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report.text import Fact, Report, Weight

# CUDA used to build PyTorch: 11.7
_BUILT_WITH = r"""
    CUDA [ ] used [ ] to [ ] build [ ] PyTorch: [ ] (?: (?P<cuda> \d{1,2} \. \d ) | None )
"""
# GPU 0: NVIDIA GeForce RTX 3090
_CARD = r"""
    GPU [ ] (?: 0 | models [ ] and [ ] configuration ) : [ ]
    (?P<card>
        (?: NVIDIA | GeForce | Tesla | Quadro )
        (?: [ ] (?! GPU | Nvidia ) [\w-]{1,20} ){1,4}  # once flattened, the next label follows
    )
"""


def read(report: Report) -> Iterator[Fact]:
    for built in report.find(_BUILT_WITH):
        yield report.fact("cuda", built["cuda"] or "", built, Weight.BUILD)
    for gpu in report.find(_CARD):
        yield report.fact("gpu", gpu["card"], gpu, Weight.TOOL)
