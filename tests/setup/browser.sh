# Headless Chromium fills in the form behind an invite URL.
debian_package chromium chromium || absent browser "Chromium could not be installed"
