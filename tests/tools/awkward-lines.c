/* awkward-lines SEED COUNT SEPARATOR - seeded lines whose fields are hard to sort. */
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

static uint64_t state;

static size_t
below(size_t limit)
{
	state = hash_number(state, 1);
	return state % limit;
}

static void
print_from(const char *alphabet, size_t size, size_t most)
{
	for (size_t left = below(most + 1); left > 0; left--)
		putchar(alphabet[below(size)]);
}

#define PRINT_FROM(alphabet, most) print_from(alphabet, sizeof(alphabet) - 1, most)

static void
print_number(void)
{
	static const char *const endings[] = {"",  "",  "",   "",    "K",    "k", "M",
	                                      "m", "G", "e2", "e-3", "E400", "x"};

	PRINT_FROM(" ", 1);
	PRINT_FROM("---+", 1);
	PRINT_FROM("0019", below(20) == 0 ? 90 : 3);
	PRINT_FROM(".", 1);
	PRINT_FROM("0059", below(20) == 0 ? 90 : 3);
	fputs(endings[below(LENGTH(endings))], stdout);
}

static void
print_field(size_t style)
{
	static const char *const oddities[] = {"inf", "-inf", "0x1p3",    "-0", ".",
	                                       "..",  ".a",   "a.tar.gz", "~",  ""};

	switch (below(4) > 0 ? style : below(7)) {
	case 0:
		PRINT_FROM("ab", 3);
		break;
	case 1:
		PRINT_FROM("\0\1\2 \taAzZ_\x7f\xfe\xff", 10);
		break;
	case 2:
		print_number();
		break;
	case 3:
		PRINT_FROM("0012..~-aB", 9);
		break;
	case 4:
		fputs("https://example.org/a/long/shared/start/", stdout);
		PRINT_FROM("xy/", below(50) == 0 ? 300 : 12);
		break;
	case 5:
		PRINT_FROM("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", 16);
		break;
	default:
		fputs(oddities[below(LENGTH(oddities))], stdout);
	}
}

int
main(int argc, char *argv[])
{
	size_t styles[4], most_fields;

	if (argc != 4)
		return 2;
	state = strtoull(argv[1], NULL, 10);
	most_fields = 1 + below(LENGTH(styles));
	for (size_t i = 0; i < LENGTH(styles); i++)
		styles[i] = below(7);
	for (unsigned long left = strtoul(argv[2], NULL, 10); left > 0; left--) {
		size_t fields = below(8) == 0 ? below(LENGTH(styles) + 1) : most_fields;

		for (size_t i = 0; i < fields; i++) {
			if (i > 0)
				putchar(argv[3][0]);
			print_field(styles[i]);
		}
		putchar('\n');
	}
	return fclose(stdout) == 0 ? 0 : 1;
}
