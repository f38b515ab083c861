# jq and curl, which the manual's examples use.
debian_package jq jq && debian_package curl curl || absent shell_tools "jq or curl could not be installed"
