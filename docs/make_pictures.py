"""Draws the README's three pictures from the README's own examples."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent


def run_examples():
    """The variables that they leave behind."""
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    variables = {}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)), variables)
    return variables


def save_small(figure, name, **labels):
    figure.suptitle("")
    figure.axes[0].set(title="", **labels)
    figure.set_size_inches(3.4, 2.3)
    figure.savefig(DOCS / name, dpi=140)
    plt.close(figure)


if __name__ == "__main__":
    examples = run_examples()
    save_small(examples["networks"].plot("best"), "parity.png", ylabel="mean squared error")
    save_small(examples["beams"].plot(), "front.png", xlabel="area", ylabel="sag")
    hardest = examples["poles"].best[-1]
    hardest.task.animate(hardest.solution, DOCS / "poles.gif", steps=100)
