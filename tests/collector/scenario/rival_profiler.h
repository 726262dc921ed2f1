#pragma once

// A second client of CUPTI in the same process, which behaves as torch.profiler does.
namespace scenario::rival {

// With `own_clock`, it has CUPTI count in ticks of its own.
void start(bool own_clock);

void start_with_second_interface();  // For the fake CUPTI only.
void subscribe_without_callback();
void unsubscribe();

// Prints how many kernels it received with valid times.
void stop();

// Stays for a while within the fake CUPTI, if that records calls.
void linger_in_cupti(int ms);

}  // namespace scenario::rival
