#!/bin/sh
# Writes FOLDER/apt.conf, which points apt at mirrors and leaves the image's own sources alone.
#   apt_mirrors.sh FOLDER [PREFIX MIRROR]...
set -eu

folder=$1
shift
mkdir -p "$folder/sources.list.d"
touch "$folder/sources.list"
[ ! -f /etc/apt/sources.list ] || cp /etc/apt/sources.list "$folder/"
[ ! -d /etc/apt/sources.list.d ] || cp -RL /etc/apt/sources.list.d "$folder/"

while [ $# -gt 0 ]; do
    prefix=$(printf '%s\n' "$1" | sed 's/[][\\.*^$#]/\\&/g')
    mirror=$(printf '%s\n' "$2" | sed 's/[\\&#]/\\&/g')
    find "$folder" -type f -exec sed -i "s#$prefix\\([/ ]\\|\$\\)#$mirror\\1#g" {} +
    shift 2
done

cat >"$folder/apt.conf" <<END
Dir::Etc::sourcelist "$folder/sources.list";
Dir::Etc::sourceparts "$folder/sources.list.d";
END
