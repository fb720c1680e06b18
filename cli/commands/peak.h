#pragma once

/* This core's fp32 multiply-adds with its widest instructions and no memory traffic, over a few
 * milliseconds, in FLOP a second. NaN on a processor for which we have no such loop. */
double measure_peak_flops(void);
