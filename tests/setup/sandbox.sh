# bubblewrap, and a system that lets it make namespaces.
debian_package bwrap bubblewrap && bwrap --unshare-all --ro-bind / / --proc /proc true ||
    absent sandbox "bubblewrap is missing, or may not make namespaces here"
