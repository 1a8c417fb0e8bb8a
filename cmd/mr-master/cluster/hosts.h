/* hosts.h - machines and their racks, by number. 0 is no machine, and no rack. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum { OWN_HOST = 1 };

struct hosts {
	struct strings names, racks;
	uint32_t *rack_of;
};

/* racks is NULL, or a file of lines with a host and its rack. Free them even on failure. */
int hosts_open(struct hosts *h, const char *racks, struct error *e) MUST_CHECK;
void hosts_free(struct hosts *h);
/* A name that is new gets the next number. */
uint32_t host_number(struct hosts *h, const char *name);

static inline const char *
host_name(const struct hosts *h, uint32_t host)
{
	return h->names.items[host - 1];
}

static inline uint32_t
host_rack(const struct hosts *h, uint32_t host)
{
	return host > 0 ? h->rack_of[host - 1] : 0;
}
