/* damage - write copies of a file: with one bit flipped in a byte, or cut short before one. */
#include <err.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/memory.h"

int
main(int argc, char *argv[])
{
	struct buffer file = {0};
	struct error e;
	size_t stride;
	bool flip;

	if (argc != 5 || (stride = strtoul(argv[3], NULL, 10)) == 0)
		errx(2, "usage: damage flip|cut FILE STRIDE DIRECTORY");
	flip = strcmp(argv[1], "flip") == 0;
	if (read_file(argv[2], &file, &e) < 0)
		errx(1, "%s", e.text);
	for (size_t at = 0; at < file.size; at += stride) {
		char *path = format_string("%s/%06zu-%s", argv[4], at, argv[2]);
		const char intact = file.data[at];

		file.data[at] = (char)(intact ^ 1 << (at + at / 8) % 8);
		if (write_file(path, bytes_head(buffer_bytes(&file), flip ? file.size : at), &e) <
		    0)
			errx(1, "%s", e.text);
		file.data[at] = intact;
		free(path);
	}
	buffer_free(&file);
	return 0;
}
