#include "master_conn.h"

void
master_conn_send(struct master_conn *master, struct typed_line message)
{
	async_conn_put(master->conn, message);
	master->has_sent = true;
}

void
master_conn_give_up(struct master_conn *master, const struct error *e)
{
	if (master->has_failed)
		return;
	MASTER_SEND(master, FROM_WORKER_UNFIT, .cause = e->text);
	*master->error = *e;
	blame(master->error, FAULT_SYSTEM);
	master->has_failed = true;
	event_base_loopbreak(master->base);
}
