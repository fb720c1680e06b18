/* Telling systemd how the service is doing. */
#pragma once

/* Sends a state such as "READY=1" to $NOTIFY_SOCKET, if that is set. A failure is only logged. */
void supervisor_notify(const char *state);
