# Headless Chromium takes part through the invite page.
debian_package chromium chromium || absent browser "Chromium could not be installed"
