#include "hosts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/stream.h"
#include "base/tsv_line.h"
#include "net/address.h"
#include "os/machine.h"

#define BLANKS " \t\r,\""

uint32_t
host_number(struct hosts *h, const char *name)
{
	const uint32_t no_rack = 0;
	size_t count = h->names.count;

	for (size_t i = count; i-- > 0;)
		if (is_same_host(name, h->names.items[i]))
			return (uint32_t)i + 1;
	APPEND(h->rack_of, count, no_rack);
	strings_add(&h->names, name);
	return (uint32_t)count;
}

struct rack_file {
	struct hosts *hosts;
	const char *path;
	uint64_t line;
};

static int
add_rack_line(struct tsv_line *line, void *rack_file, struct error *e)
{
	struct rack_file *f = rack_file;
	struct hosts *h = f->hosts;
	char *rest;
	const char *name = strtok_r(line_content(line, ++f->line), BLANKS, &rest),
	           *rack = strtok_r(NULL, BLANKS, &rest);
	uint32_t host, number;

	if (name == NULL)
		return 0;
	if (rack == NULL || strtok_r(NULL, BLANKS, &rest) != NULL)
		return fail(e, FAULT_DATA, "%s, line %ju: expected a host and its rack",
		            SHOW(f->path), (uintmax_t)f->line);
	number =
	    (uint32_t)find_choice(rack, (const char *const *)h->racks.items, h->racks.count) + 1;
	if (number > h->racks.count)
		strings_add(&h->racks, rack);
	host = host_number(h, name);
	if (host_rack(h, host) != 0 && host_rack(h, host) != number)
		return fail(e, FAULT_DATA, "%s, line %ju: %s is already in another rack",
		            SHOW(f->path), (uintmax_t)f->line, SHOW(name));
	h->rack_of[host - 1] = number;
	return 0;
}

int
hosts_open(struct hosts *h, const char *racks, struct error *e)
{
	*h = (struct hosts){0};
	host_number(h, machine_name().text);
	return racks != NULL ? read_lines(racks, add_rack_line, &(struct rack_file){h, racks}, e)
	                     : 0;
}

void
hosts_free(struct hosts *h)
{
	strings_free(&h->names);
	strings_free(&h->racks);
	free(h->rack_of);
}
