#!/usr/bin/env bash
# Times a full backup, an incremental one, their check and a restore, on a fresh broker.
# Usage: bench/backup.sh [EVENTS]. TRESTLE names the program, and TMPDIR the disk.
set -euo pipefail

readonly events=${1:-1000000}
readonly trestle=${TRESTLE:-build/trestle}
work=$(mktemp -d --tmpdir="${TMPDIR:-/var/tmp}" trestle-backup.XXXXXX)
readonly work
broker=

stop() {
    [[ -z $broker ]] || { kill "$broker" && wait "$broker"; }
    broker=
}
trap 'stop; rm -rf "$work"' EXIT

start() {
    "$trestle" serve --data "$1" --listen 127.0.0.1:0 >"$work/out" 2>"$work/log" &
    broker=$!
    until AWS_ENDPOINT_URL=$(grep -os -m1 'http://[0-9.:]*' "$work/out"); do
        kill -0 "$broker" || { cat "$work/log" >&2 && exit 1; }
        sleep 0.1
    done
}

# Events of about 1 KiB that hardly compress, in 1,000 groups.
publish() {
    head -c $(($1 * 750)) /dev/urandom | base64 -w 1000 |
        awk '{ printf "{\"group\":\"g%d\",\"text\":\"%s\"}\n", NR % 1000, $0 }' |
        "$trestle" publish load --group-field group >/dev/null
}

# Runs a command, and prints the bytes that a member of its JSON gives, with their rate.
measure() {
    local label=$1 member=$2 began=${EPOCHREALTIME/[.,]/} bytes
    bytes=$("$trestle" "${@:3}" --json | grep -oP "\"$member\":\K\d+")
    awk -v label="$label" -v bytes="$bytes" -v us=$((${EPOCHREALTIME/[.,]/} - began)) \
        'BEGIN { printf "%-24s %10.3f MB %6.2f s %6.0f MB/s\n", label, bytes / 1e6, us / 1e6, bytes / us }'
}

unset "${!AWS_@}"
export AWS_ENDPOINT_URL AWS_SHARED_CREDENTIALS_FILE=$work/data/credentials AWS_CONFIG_FILE=/dev/null
export AWS_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true
head -c 24 /dev/urandom | base64 >"$work/passphrase"
readonly backups=("$work/backups" --passphrase-file "$work/passphrase")

start "$work/data"
"$trestle" bus create load >/dev/null
publish "$events"
measure "Full backup" AddedBytes backup "${backups[@]}"
publish $((events / 100))
measure "With 1% more events" AddedBytes backup "${backups[@]}" --quick
measure "With nothing new" AddedBytes backup "${backups[@]}" --quick
stop
measure "Verify the backups" Bytes verify "${backups[@]}"
measure "Restore" Bytes restore "${backups[@]}" --data "$work/restored"
measure "Verify the data folder" Bytes verify "$work/restored"
