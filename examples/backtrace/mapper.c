/* mapper - print each line's second field. It has a bug: it crashes on a line that has none. */
#include <stdio.h>
#include <string.h>

static const char *
second_field(char *line)
{
	char *tab = strchr(line, '\t');

	*tab = '\0';
	return tab + 1;
}

int
main(void)
{
	char line[4096];

	while (fgets(line, sizeof line, stdin) != NULL)
		fputs(second_field(line), stdout);
	return 0;
}
