/* Keeps a crowd of connections from closing the daemon's ports for good. */
#pragma once

/* Before any port opens. Raises the limit on descriptors as far as it may. */
void descriptors_prepare(void);
