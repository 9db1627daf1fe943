#!/bin/sh
# Called as nvcc is: FLAGS... SOURCE -o LIBRARY. Builds the source with g++ against the headers beside this.
here=$(dirname "$0")
[ "$1" = --version ] && exec cat "$here/cuda_runtime.h"
while [ "$2" != -o ]; do shift; done
exec g++ -std=c++17 -O1 -w -ffp-contract=off -shared -fPIC -I"$here" -x c++ "$1" -o "$3"
