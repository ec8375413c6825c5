#!/bin/sh
# The default renditions as people script them, two photos at a time: vipsthumbnail.sh DROP OUT
set -eu
for rendition in high:2048 low:960 thumb:320; do
  folder=$2/${rendition%:*}
  mkdir -p "$folder"
  find "$1" -type f -printf '%f\0' | xargs -0 -P 2 -I {} \
    vipsthumbnail "$1/{}" --vips-concurrency 1 --size "${rendition#*:}>" -o "$folder/{}.jpg[Q=85,strip]"
done
