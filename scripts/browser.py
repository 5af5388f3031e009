"""The system's Chromium under Playwright, for tests and screenshots."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Browser, sync_playwright

from scripts.programs import find

# This list replaces Playwright's own, so it repeats what matters of that.
_FEATURES_OFF = [
    # Each new profile would load the address bar's pop-ups, which costs over a second of CPU.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # These call other hosts.
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying"),
    *("OptimizationHints", "PreconnectToSearch"),
    # These get in Playwright's way.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades"),
]

# It has no business with any host but ours.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    f"--disable-features={','.join(_FEATURES_OFF)}",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    program = find("chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=_FLAGS)) as browser,
    ):
        yield browser
