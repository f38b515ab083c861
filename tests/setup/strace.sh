# strace shows the order of syncs and acknowledgements.
debian_package strace strace && strace -o /dev/null true || absent strace "strace cannot run here"
