# shellcheck shell=sh
# Starts llama-server as a router over a model and its adapters. $0 says whether to load them all.
# Arguments: the model's name, a NAME=PATH for each adapter, `--`, and the server's command.
d=$(mktemp -d) && mkfifo "$d/log" || exit;
printf '[%s]\n' "$1" >"$d/names"; shift;
while [ "$1" != -- ]; do
    for f in "${1#*=}" "${1#*=}"/*.gguf "${1#*=}"/*/*.gguf; do [ -f "$f" ] && break; done;
    [ -f "$f" ] || { echo "error: no .gguf file in ${1#*=}" >&2; exit 1; };
    # A link, since the server splits this path at commas.
    ln -s "$f" "$d/${1%%=*}.gguf";
    printf '[%s]\nlora = %s\n' "${1%%=*}" "$d/${1%%=*}.gguf" >>"$d/names"; shift;
done; shift;
# A router hands on all of its flags but these two.
flag=; for word; do
    shift;
    if [ -n "$flag" ]; then printf '%s = %s\n' "$flag" "$word"; flag=; continue; fi;
    case $word in
        --model) flag=model;;
        --mmproj | -mm) flag=mmproj;;
        *) set -- "$@" "$word";;
    esac;
done >"$d/shared";
{ printf '[*]\nload-on-startup = %s\n' "$0"; cat "$d/shared" "$d/names"; } >"$d/models.ini";
# Its processes would inherit these, and it talks plain HTTP to them.
[ -z "$LLAMA_ARG_SSL_CERT_FILE" ] || set -- "$@" --ssl-cert-file "$LLAMA_ARG_SSL_CERT_FILE";
[ -z "$LLAMA_ARG_SSL_KEY_FILE" ] || set -- "$@" --ssl-key-file "$LLAMA_ARG_SSL_KEY_FILE";
unset LLAMA_ARG_SSL_CERT_FILE LLAMA_ARG_SSL_KEY_FILE;
"$@" --models-preset "$d/models.ini" >"$d/log" 2>&1 &
trap 'kill $!' TERM INT;
# A router outlives a model that fails or crashes, and may leave that model's requests waiting.
while IFS= read -r line; do
    printf '%s\n' "$line" >&2;
    case $line in
        *': exiting due to model loading error' | *"failed to load lora adapter '$d/"*) exit 1;;
        # Where models take turns, the router itself may kill one.
        [!\[]*': instance name='*' exited with status '[!0]*) [ "$0" = false ] || exit 1;;
    esac;
done <"$d/log";
wait $!
