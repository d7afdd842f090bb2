#!/bin/sh
# Makes a Python base image from Debian's packages, for hosts that cannot pull python:3.11-slim.
#   DEBIAN_MIRROR  where the packages come from (default: deb.debian.org)
#   BASE_IMAGE     the name to give the image
set -eu

image=${BASE_IMAGE:-imgkit-base/python:bookworm}
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}

if docker image inspect "$image" >/dev/null 2>&1; then
    echo "$image is already here" >&2
    exit 0
fi
if ! command -v mmdebstrap >/dev/null; then
    echo "error: making $image needs mmdebstrap" >&2
    echo "  fix: sudo apt-get install mmdebstrap debian-archive-keyring" >&2
    exit 3
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo "Making $image from $mirror, which takes about a minute" >&2
# Debian's Python refuses a system-wide pip install, so a venv goes first on PATH.
# shellcheck disable=SC2016
mmdebstrap --quiet --variant=minbase \
    --include=python3,python3-venv,ca-certificates \
    --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --customize-hook='chroot "$1" python3 -m venv /opt/venv' \
    bookworm "$scratch/root.tar" "$mirror"
docker import \
    --change 'ENV PATH=/opt/venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    --change 'ENV LANG=C.UTF-8' \
    --change 'CMD ["python3"]' \
    "$scratch/root.tar" "$image" >/dev/null
echo "Made $image" >&2
