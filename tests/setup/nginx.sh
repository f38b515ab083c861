# nginx and openssl, to put TLS in front of the invite page.
# Each test starts its own. Debian puts the program in /usr/sbin.
PATH=$PATH:/usr/sbin
debian_package nginx nginx-light && debian_package openssl openssl ||
    absent nginx "nginx or openssl could not be installed"
