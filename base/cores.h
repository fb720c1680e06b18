#pragma once

/* How many cores this process can keep busy, by its affinity mask and its cgroup's quota. */
unsigned cores_available(void);
