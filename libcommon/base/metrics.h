/* metrics.h - print gauges in Prometheus's text format. */
#pragma once

#include <stdio.h>

/* Once, before all samples of that name. */
void metric_describe(FILE *to, const char *name, const char *help);
/* The names and values of its labels follow in turn, and then NULL. */
void metric_print(FILE *to, const char *name, double value, ...) __attribute__((sentinel));
