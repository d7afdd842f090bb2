#!/bin/sh
# Writes the settings that come from the container's environment, and runs nginx.
set -eu

here=$(dirname "$0")
memory=/dev/shm/gateway
routes=/var/lib/gateway/routes.json
cert=/etc/gateway/cert.pem
key=/etc/gateway/key.pem
port=${IMGKIT_PORT:-8000}
max_body=${IMGKIT_MAX_BODY:-67108864}

fail() {
    printf 'error: %s\n  fix: %s\n' "$1" "$2" >&2
    exit 2
}

case $max_body in
0* | *[!0-9]*) fail "IMGKIT_MAX_BODY is not a size" "give a number of bytes, such as 67108864" ;;
esac

rm -rf $memory
mkdir -p $memory/held "$(dirname $routes)"
chown www-data $memory/held

if [ -n "${IMGKIT_ROUTES:-}" ]; then
    printf %s "$IMGKIT_ROUTES" >$routes
fi

tls=
if [ -e $cert ] || [ -e $key ]; then
    pem=$(cat $cert && echo && cat $key) || fail "TLS needs two files" "mount $cert and $key"
    IMGKIT_PEM=$pem "$here/set-certificate.sh"
    tls=ssl
fi

# nginx reads neither the name server nor the search list from resolv.conf.
resolver=$(awk '$1 == "nameserver" && $2 !~ /:/ { print $2; exit }' /etc/resolv.conf)
domain=$(grep '^search' /etc/resolv.conf | grep -o '[^[:space:]]*\.svc\.[^[:space:]]*' | head -n 1)

# The buffer has room for a chunked body's framing too, and takes memory only as it fills.
cat >$memory/http.conf <<EOF
resolver ${resolver:-127.0.0.1} valid=1s ipv6=off;
client_max_body_size $max_body;
client_body_buffer_size $((2 * max_body + 65536));
js_var \$max_body $max_body;
js_var \$service_domain "${domain:-svc}";
EOF
echo "listen $port $tls backlog=4096 so_keepalive=60s:10s:6;" >$memory/listen.conf

cores=$(nproc)
nginx -c "$here/nginx.conf" -g "worker_processes $((cores < 8 ? cores : 8));" &
nginx=$!

# On SIGTERM nginx would cut its streams. SIGQUIT lets them finish, and held requests get 503.
trap 'kill -QUIT $nginx; rm -f $memory/held/*; wait $nginx; exit 0' TERM INT QUIT
wait $nginx
