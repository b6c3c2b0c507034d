#!/usr/bin/env bash
# Records the fixture of the format that build/ writes. A released format's fixture never changes.
#
# The program runs in namespaces of its own, so that the file names neither this machine nor this
# checkout.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ ${1-} != --inside ]]; then
    exec unshare --map-root-user --mount --uts tests/formats/record.sh --inside
fi
hostname example
root=$PWD
mount -t tmpfs none /mnt
mkdir /mnt/src
cp -rL examples build/simulator /mnt/src
cd /mnt/src
"${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" -arch=compute_75 -O1 -g -lineinfo -cudart shared \
    -o transpose examples/transpose.cu
LD_LIBRARY_PATH=simulator "$root/build/bin/warpline" run --tag fixture=yes -o out -- ./transpose naive
format=$(sqlite3 out/*.sqlite 'PRAGMA user_version')
cp out/*.sqlite "$root/tests/formats/$format.sqlite"
