#!/bin/sh
# Unpacks pinned source code into a folder, with whichever tools the image has.
#   fetch_source.sh archive URL SHA256 FOLDER
#   fetch_source.sh git URL COMMIT FOLDER
# The site's folder of wheels is tried first: an archive under its own name, git as COMMIT.tar.gz.
set -eu

kind=$1 url=$2 pin=$3 folder=$4
offline=/opt/imgkit/site/wheels
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "imgkit: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

sha256() {
    sha256sum <"$1" | cut -d ' ' -f 1
}

download() {
    if has curl; then
        curl --fail --silent --show-error --location --retry 3 --output "$1" "$url"
    elif has python3; then
        python3 -c 'import sys, urllib.request as u; u.urlretrieve(*sys.argv[1:])' "$url" "$1"
    elif has wget; then
        wget -q -O "$1" "$url"
    else
        fail "downloading needs curl, python3 or wget: add an apt step for one before this step"
    fi
}

unpack() {
    mkdir "$scratch/tree"
    if gzip -t <"$1" 2>/dev/null; then # BusyBox's tar does not always see that by itself
        tar -x -z -o -f "$1" -C "$scratch/tree"
    elif [ "$(head -c 2 "$1")" != PK ]; then
        tar -x -o -f "$1" -C "$scratch/tree"
    elif has unzip; then
        unzip -q "$1" -d "$scratch/tree"
    else
        python3 -m zipfile -e "$1" "$scratch/tree"
    fi
    # An archive that holds one folder stands for that folder.
    top=$scratch/tree/$(ls -A "$scratch/tree")
    [ -d "$top" ] || top=$scratch/tree
    cp -a "$top/." "$folder"
}

from_archive() {
    name=${url%%[?#]*}
    for archive in "$offline/${name##*/}" "$offline/$pin".*; do
        if [ -f "$archive" ] && [ "$(sha256 "$archive")" = "$pin" ]; then
            unpack "$archive"
            return
        fi
    done
    download "$scratch/archive" || fail "cannot download $url"
    actual=$(sha256 "$scratch/archive")
    [ "$actual" = "$pin" ] || fail "$url has the sha256 $actual, but the recipe says $pin"
    unpack "$scratch/archive"
}

from_git() {
    if [ -f "$offline/$pin.tar.gz" ]; then
        unpack "$offline/$pin.tar.gz"
        return
    fi
    has git || fail "this step needs git in the image: add 'apt: [git]' before it"
    export GIT_TERMINAL_PROMPT=0
    cd "$folder"
    git -c init.defaultBranch=main init --quiet
    # Not every server hands out a single commit.
    git fetch --quiet --depth 1 "$url" "$pin" 2>/dev/null ||
        git fetch --quiet --tags "$url" '+refs/heads/*:refs/remotes/origin/*' ||
        fail "cannot fetch $url"
    git -c advice.detachedHead=false checkout --quiet "$pin" -- || fail "$url has no commit $pin"
}

mkdir -p "$folder"
case $kind in
archive) from_archive ;;
git) from_git ;;
*) fail "unknown kind of source: $kind" ;;
esac
