// Something to record that is built for the portable build's glibc.

#include <gnu/libc-version.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

int main(void) {
  for (int step = 0; step < 5; ++step) {
    nvtxRangePushA("step");
    nvtxRangePop();
  }
  printf("glibc %s\n", gnu_get_libc_version());
}
