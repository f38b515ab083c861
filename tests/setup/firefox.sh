# Headless Firefox, the second browser for the invite page.
debian_package firefox-esr firefox-esr || absent firefox "Firefox could not be installed"
