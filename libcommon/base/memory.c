#include "base/memory.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

void *
require_memory(void *memory)
{
	if (memory == NULL)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

void *
allocate(size_t count, size_t size)
{
	return require_memory(calloc(MAX(count, 1), size));
}

void *
reallocate(void *old, size_t count, size_t size)
{
	return require_memory(reallocarray(old, MAX(count, 1), size));
}

char *
copy_string(const char *text)
{
	return require_memory(strdup(text));
}

char *
format_string(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return require_memory(text);
}

void *
grow_array(void *array, size_t count, size_t size)
{
	bool full = (count & (count - 1)) == 0;

	return full ? reallocate(array, count * 2, size) : array;
}

static char *
map_with_margin(size_t size, size_t margin)
{
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	require_memory(pages == MAP_FAILED ? NULL : pages);
	if (size >= 2 * MIB)
		madvise(pages + margin, size - 2 * margin, MADV_HUGEPAGE);
	return pages;
}

/* Both ends keep small pages, so that a small job does not clear megabytes. */
void *
map_pages(size_t size)
{
	return map_with_margin(size, 128 * KIB);
}

void *
map_busy_pages(size_t size)
{
	char *pages = map_with_margin(size, 0);

	madvise(pages, size, MADV_POPULATE_WRITE);
	return pages;
}

void
unmap_pages(void *pages, size_t size)
{
	if (pages != NULL)
		munmap(pages, size);
}
