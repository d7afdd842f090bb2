#!/bin/sh
# Gives the gateway the chain and the private key in $IMGKIT_PEM, from its next handshake on.
set -eu

file=/dev/shm/gateway/tls.pem
new=$(mktemp $file.XXXXXX)
trap 'rm -f "$new"' EXIT
printf '%s\n' "$IMGKIT_PEM" >"$new"

fail() {
    printf 'error: %s\n  fix: %s\n' "$1" "$2" >&2
    exit 2
}

certified=$(openssl x509 -in "$new" -noout -pubkey 2>/dev/null) ||
    fail "the TLS certificate cannot be read" "give a PEM file, with the server's certificate first"
owned=$(openssl pkey -in "$new" -passin pass: -pubout 2>/dev/null) ||
    fail "the TLS key cannot be read" "give a PEM file with no passphrase"
[ "$certified" = "$owned" ] ||
    fail "the TLS key does not belong to the certificate" "give the key that it was issued for"

chgrp www-data "$new"
chmod 640 "$new"
mv "$new" $file
