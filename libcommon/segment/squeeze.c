#include "segment/squeeze.h"

int
squeezing_open(struct squeezing *s, struct error *e)
{
	static struct plugin squeeze = {"../lib/mr/squeeze.so", "mr_squeeze"};

	if (s->plugin == NULL && (s->plugin = load_plugin(&squeeze, e)) != NULL)
		s->state = s->plugin->open();
	return s->plugin != NULL ? 0 : -1;
}

void
squeezing_close(struct squeezing *s)
{
	if (s->plugin != NULL)
		s->plugin->close(s->state);
	*s = (struct squeezing){0};
}
