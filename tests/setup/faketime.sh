# faketime sets one process's clock back.
debian_package faketime faketime || absent faketime "faketime could not be installed"
