/* sim - run the scheduler against seeded fake clusters. usage: sim [-v] [-l] FIRST [LAST] */
#include <err.h>
#include <inttypes.h>
#include <unistd.h>

#include "world.h"

uint64_t tallies[TALLY_COUNT];

int
main(int argc, char *argv[])
{
	static const char *const names[TALLY_COUNT] = {
	    "jobs finished",    "jobs failed",
	    "backups",          "workers lost",
	    "stale messages",   "maps revoked",
	    "reducers revoked", "tasks abandoned",
	    "early reducers",   "reducers killed while copying",
	    "workers barred",   "host-local maps"};
	static struct world world;
	bool verbose = false, lies = false, understood = true;
	uint64_t first, last;

	for (int option; (option = getopt(argc, argv, "vl")) != -1;) {
		verbose |= option == 'v';
		lies |= option == 'l';
		understood &= option != '?';
	}
	if (!understood || optind == argc || !parse_number(argv[optind], 0, UINT32_MAX, &first) ||
	    !parse_number(argv[argc - 1], first, UINT32_MAX, &last))
		errx(2, "usage: sim [-v] [-l] FIRST_SEED [LAST_SEED]");
	for (uint64_t seed = first; seed <= last; seed++) {
		world = (struct world){seed, seed, verbose, lies};
		simulate(&world);
	}
	for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
		printf("%15" PRIu64 "  %s\n", tallies[tally], names[tally]);
	return 0;
}
