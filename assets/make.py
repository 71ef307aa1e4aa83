"""Make the README's screenshot and animation: python assets/make.py"""

import io
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests" / "app"))
from browser import Visitor, launch_chromium, served  # noqa: E402

SIZE = (1024, 576)


def film(tab: Visitor) -> list[tuple[Image.Image, int]]:
    """Real screenshots, each with how many milliseconds it stays."""
    shots = []

    def shoot(milliseconds: int) -> None:
        picture = Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")
        shots.append((picture.resize(SIZE, Image.Resampling.LANCZOS), milliseconds))

    shoot(1200)
    tab.choose("Data", "Two moons")
    for step in range(int(tab.control("Step").input_value()) + 1):
        tab.slide("Step", step)
        shoot(450)
    tab.press("TT")
    shoot(1200)
    tab.choose("Data", "Two spirals")
    shoot(900)
    for tenth in range(1, 11):
        tab.slide("Morph", f"{tenth / 10:g}")
        shoot(150 if tenth < 10 else 1500)
    return shots


def main() -> None:
    with served() as (address, _), sync_playwright() as playwright:
        tab = Visitor(launch_chromium(playwright), address).open()
        tab.page.screenshot(path=HERE / "dashboard.png")
        pictures, durations = zip(*film(tab), strict=True)
    # With one palette for all, a frame stores only what changed.
    strip = Image.new("RGB", (SIZE[0], SIZE[1] * len(pictures)))
    for k, picture in enumerate(pictures):
        strip.paste(picture, (0, k * SIZE[1]))
    palette = strip.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(HERE / "dashboard.gif", save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
