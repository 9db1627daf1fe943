#!/bin/sh
# Called as nvcc is: FLAGS... SOURCE -o LIBRARY. Builds the source with g++ against the header beside this.
here=$(dirname "$0")
[ "$1" = --version ] && exec cat "$here/cuda_runtime.h"
while [ "$2" != -o ]; do shift; done
sed -E 's/(\w+)<<<(.*)>>>\(/launch(\1, \2, /' "$1" |
    g++ -std=c++17 -O1 -w -ffp-contract=off -shared -fPIC -I"$here" -x c++ - -o "$3"
