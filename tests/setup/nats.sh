# Each test starts its own server, since some kill it. Debian puts the program in /usr/sbin.
PATH=$PATH:/usr/sbin
debian_package nats-server nats-server || absent nats "nats-server could not be installed"
