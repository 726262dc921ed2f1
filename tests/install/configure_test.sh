#!/usr/bin/env bash
# CMake says what it leaves out, and what to do about what it cannot do without.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

configure() { cmake -S "$source_folder" -G Ninja "$@"; }
refused() { ! "$@"; }

# An empty compiler is what CMake's own search leaves on a machine without nvcc.
quietly configure -B bare -DCMAKE_CUDA_COMPILER= -DCMAKE_DISABLE_FIND_PACKAGE_Qt6=ON
mv output said
expect_output 'leaving out the collector and the GPU backends' cat said
expect_output 'leaving out the viewer' cat said
ninja -C bare -t targets all > listed
expect_output '^bin/stepscope:' cat listed
expect_output '^bin/stepscope-train:' cat listed
quietly refused grep -E 'stepscope-view|stepscope_collector|\.cu\.o' listed

expect_output 'apt-get install libfmt-dev libsqlite3-dev' refused configure -B bare \
  -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_SQLite3=ON

if [[ $(uname -m) == x86_64 ]]; then
  XDG_CACHE_HOME=$work expect_output 'libraries from conda-forge' \
    refused configure -B portable -DSTEPSCOPE_PORTABLE=ON -DSTEPSCOPE_CONDA=OFF
fi
