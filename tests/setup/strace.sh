# strace shows the order of syncs, and makes any system call fail or kill its caller.
debian_package strace strace && strace -o /dev/null true || absent strace "strace cannot run here"
