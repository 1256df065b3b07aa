"""python scripts/picture.py SITE PICTURE    the front page, and a club's on a phone"""

import io
import sys
from pathlib import Path

from PIL import Image

from tests import browser

HEIGHT, GAP = 1108, 24
VIEWS = [("index.html", 1180, "light"), ("teams/CGY.html", 390, "dark")]

if __name__ == "__main__":
    site, left = Path(sys.argv[1]).resolve(), 0
    picture = Image.new("RGB", (sum(width + GAP for _, width, _ in VIEWS) - GAP, HEIGHT), "white")
    with browser.start() as chromium:
        for page, width, scheme in VIEWS:
            browser.set_screen(chromium, width, scheme, HEIGHT)
            chromium.get((site / page).as_uri())
            picture.paste(Image.open(io.BytesIO(chromium.get_screenshot_as_png())), (left, 0))
            left += width + GAP
    picture.save(sys.argv[2], optimize=True)
