#!/bin/sh
# Run through a link named NAME-MIB, beside a link NAME-MIB.real to the program.
# Gives that program MIB of heap, and CPU time enough for a debug build.
ulimit -d $((${0##*-} * 1024)) && ulimit -t 60 && exec "$0.real" "$@"
