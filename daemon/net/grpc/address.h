/* Addresses as users write them: "HOST:PORT", "[IPV6]:PORT" or "unix:PATH". */
#pragma once

#include "base/address.h"

#include <sys/un.h>

typedef struct {
    bool is_unix;
    struct sockaddr_un path;
    network_address network;
    bool is_localhost; /* both loopback addresses, whatever /etc/hosts says */
    char uri[384];     /* as the core reads it */
} rpc_address;

/* ERROR_USAGE for anything else. */
bool rpc_address_parse(const char *text, rpc_address *address, error *err);
