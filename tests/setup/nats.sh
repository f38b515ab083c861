# nats-server and openssl.
# Each test starts its own server, since some kill it. Debian puts the program in /usr/sbin.
PATH=$PATH:/usr/sbin
debian_package nats-server nats-server && debian_package openssl openssl ||
    absent nats "nats-server or openssl could not be installed"
