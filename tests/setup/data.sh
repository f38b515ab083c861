# Public test vectors, which stay outside the project.
[[ -d $SUBSTRATE_SHARED/data ]] || absent data "$SUBSTRATE_SHARED/data is not there"
