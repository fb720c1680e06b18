/* How large the journal may grow on its disk. */
#pragma once

#include "daemon/journal/change.h"

/* The bytes of records that the journal can hold without crowding out the rest of its disk, which
 * needs `reserve` bytes free. It is an estimate that gets better as the journal nears that size. */
bool journal_room(journal_change *c, uint64_t reserve, uint64_t *room, error *err);
